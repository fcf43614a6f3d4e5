package cli

import (
	"fmt"
	"strconv"
	"strings"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

const unknown = "unknown"

func number[N int32 | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

func dollars(amount float64) string { return fmt.Sprintf("$%.4f", amount) }

// hourlyCost never shows what is unknown as free.
func hourlyCost(totals *sawmillv1.MachineTotals) string {
	if totals == nil || omitted(totals) > 0 && totals.GetCount() == totals.GetUnpriced() {
		return unknown
	}
	return dollars(totals.GetHourlyCost())
}

// omitted is the number of machines and nodes that a cost leaves out.
func omitted(totals *sawmillv1.MachineTotals) int32 {
	return totals.GetUnpriced() + totals.GetNodesWithoutMachine()
}

func percent(part, whole int64) string {
	if whole <= 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}

// enumWords spells an enum's value for a table: "NODE_PHASE_NOT_READY" is "not-ready".
func enumWords(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(value.String(), prefix)), "_", "-")
}
