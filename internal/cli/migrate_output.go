package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"sawmill.dev/sawmill/internal/cli/migrate"
	"sawmill.dev/sawmill/internal/table"
)

// settingWidth keeps a CA bundle from widening the table.
const settingWidth = 40

func drawMigration(s screen, report *migrate.Report, withFiles bool) error {
	if s.format != formatTable {
		return writeDocument(s.out, s.format, report)
	}
	var text strings.Builder
	linef := func(format string, args ...any) {
		text.WriteString(table.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	linef("Cluster:  %s, on %s", report.Cluster, report.Cloud)
	if u := report.Upstream; u != nil {
		linef("Upstream: %s/%s, version %s, as the ServiceAccount %s", u.Namespace, u.Name, cmp.Or(u.Version, "unknown"), strings.TrimSpace(u.ServiceAccount+" "+u.CloudIdentity))
	}
	for _, rows := range []*table.Table{settingTable(report.Settings, s.wide), claimFateTable(report.Claims, s.wide)} {
		if rows.Empty() {
			continue
		}
		linef("")
		if err := rows.Write(&text); err != nil {
			return err
		}
	}
	for _, file := range report.Files {
		// The trial config only repeats the server's values.
		if withFiles && (file.Name != migrate.TrialFile || s.wide) {
			linef("")
			linef("--- # %s", file.Name)
			for line := range strings.SplitSeq(strings.TrimSuffix(file.Text, "\n"), "\n") {
				linef("%s", line)
			}
		}
	}
	linef("")
	for _, finding := range report.Findings {
		linef("%-9s  %s: %s", finding.Level, finding.Subject, finding.Detail)
		if finding.Fix != "" {
			linef("%-9s  Fix: %s", "", finding.Fix)
		}
	}
	_, err := io.WriteString(s.out, text.String())
	return err
}

func settingTable(settings []migrate.Setting, wide bool) *table.Table {
	rows := table.New("SETTING", "VALUE", "GOES TO", "KEY OR CAUSE")
	for _, setting := range settings {
		value := []rune(setting.Value)
		if setting.Hidden {
			value = []rune("(not shown)")
		} else if len(value) > settingWidth && !wide {
			value = append(value[:settingWidth-1], '…')
		}
		detail := cmp.Or(setting.Key, setting.Note)
		if setting.Key != "" && setting.Note != "" {
			detail += " (" + setting.Note + ")"
		}
		rows.Add(setting.Name, string(value), string(setting.Destination), detail)
	}
	return rows
}

// claimFateTable is empty unless it is wide, since the findings sum the claims up.
func claimFateTable(claims []migrate.Claim, wide bool) *table.Table {
	rows := table.New("CLAIM", "NODEPOOL", "PROVIDER ID", "FATE", "REASON")
	for _, claim := range claims {
		if wide {
			rows.Add(claim.Name, claim.NodePool, claim.ProviderID, string(claim.Fate), claim.Reason)
		}
	}
	return rows
}
