package cli

import (
	"fmt"
	"slices"

	"sawmill.dev/sawmill/internal/table"
)

func drawFindings(s screen, findings []finding) error {
	rows, counts := table.New("CHECK", "RESULT", "DETAIL"), map[string]int{}
	for _, f := range findings {
		counts[f.Result]++
		result, detail := f.Result, f.Detail
		if f.Optional && f.Result != checkOK {
			result += " (optional)"
		}
		if f.Purpose != "" && (s.wide || f.Result != checkOK) {
			detail = "needed to " + f.Purpose + ": " + detail
		}
		rows.Add(f.Check, result, detail)
	}
	summary := fmt.Sprintf("%d ok, %d failed, %d unchecked", counts[checkOK], counts[checkFailed], counts[checkUnknown])
	var err error
	if s.format == formatTable {
		err = rows.Write(s.out)
	} else {
		err = writeList(s.out, s.format, "checks", findings)
	}
	if err == nil && slices.ContainsFunc(findings, func(f finding) bool { return f.Result == checkFailed && !f.Optional }) {
		return negativeError(summary)
	}
	s.note("%s", summary)
	return err
}
