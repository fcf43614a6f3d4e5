package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sawmill.dev/sawmill/internal/plural"
	"sawmill.dev/sawmill/internal/table"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// shownCandidates is how many rows of candidates a table has, unless it is wide.
const shownCandidates = 10

func drawExplanation(s screen, explained *sawmillv1.ExplainLaunchResponse, oneType bool) error {
	if s.format != formatTable {
		return s.message(explained)
	}
	if candidates := explained.GetCandidates(); len(candidates) > 0 {
		fmt.Fprintf(s.out, "Would try %s of %s. %s\n\n",
			plural.Count(len(candidates), "offering"), plural.Count(len(typesAmong(candidates)), "type"), table.Printable(explained.GetStrategy()))
		rows, all := table.New("RANK", "TYPE", "CAPACITY", "PRICE", "ZONES"), acrossZones(candidates)
		shown := all
		if !s.wide && !oneType {
			shown = all[:min(len(all), shownCandidates)]
		}
		for _, row := range shown {
			rows.Add(number(row.GetRank()), row.GetInstanceType(), row.GetCapacityType(), offeringPrice(row.ExplainedOffering), strings.Join(row.zones, ","))
		}
		if err := rows.Write(s.out); err != nil {
			return err
		}
		if len(shown) < len(all) {
			fmt.Fprintf(s.out, "and %d more; -o wide shows all\n", len(all)-len(shown))
		}
		fmt.Fprintln(s.out)
	}
	if len(explained.GetExclusions()) == 0 {
		return nil
	}
	return exclusionTable(explained.GetExclusions(), oneType).Write(s.out)
}

func exclusionTable(exclusions []*sawmillv1.Exclusion, oneType bool) *table.Table {
	rows := table.New("RULED OUT BY", "OFFERINGS", "TYPES", "DETAIL")
	if oneType {
		rows = table.New("RULED OUT BY", "CAPACITY", "PRICE", "ZONES", "DETAIL")
	}
	for _, e := range exclusions {
		if !oneType {
			rows.Add(e.GetCause(), strconv.Itoa(len(e.GetOfferings())), strconv.Itoa(len(typesAmong(e.GetOfferings()))), e.GetDetail())
			continue
		}
		for _, row := range acrossZones(e.GetOfferings()) {
			rows.Add(e.GetCause(), row.GetCapacityType(), offeringPrice(row.ExplainedOffering), strings.Join(row.zones, ","), e.GetDetail())
		}
	}
	return rows
}

// offeringRow is offerings that differ only in their zones.
type offeringRow struct {
	*sawmillv1.ExplainedOffering
	zones []string
}

func acrossZones(offerings []*sawmillv1.ExplainedOffering) []offeringRow {
	var rows []offeringRow
	for _, o := range offerings {
		at := slices.IndexFunc(rows, func(row offeringRow) bool {
			return row.GetInstanceType() == o.GetInstanceType() && row.GetRank() == o.GetRank() &&
				row.GetCapacityType() == o.GetCapacityType() && row.GetPrice() == o.GetPrice()
		})
		if at < 0 {
			at, rows = len(rows), append(rows, offeringRow{ExplainedOffering: o})
		}
		rows[at].zones = append(rows[at].zones, o.GetZone())
	}
	return rows
}

func typesAmong(offerings []*sawmillv1.ExplainedOffering) map[string]bool {
	types := map[string]bool{}
	for _, o := range offerings {
		types[o.GetInstanceType()] = true
	}
	return types
}

func offeringPrice(o *sawmillv1.ExplainedOffering) string {
	if o.Price == nil {
		return unknown
	}
	return dollars(o.GetPrice())
}
