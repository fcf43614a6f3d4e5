package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	plotWidth  = 760
	barsStart  = 370
	lineHeight = 24
	plotMargin = 48
	// upstreamWidth is the length of a ratio of 1, and longestBar the ratio at which bars are cut off.
	upstreamWidth = 240
	longestBar    = 1.35
)

// plot draws every ratio to upstream as a bar, missed targets included.
func plot(figures []figure) string {
	figures = slices.DeleteFunc(slices.Clone(figures), func(f figure) bool { return f.Against != string(upstream) })
	x := func(ratio float64) float64 { return barsStart + upstreamWidth*min(max(ratio, 0), longestBar) }
	bottom := plotMargin + lineHeight*len(figures)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" role="img">
<title>Sawmill's cost as a share of upstream Karpenter's</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="20" font-size="14" font-weight="bold">Sawmill as a share of one upstream Karpenter per cluster, on a simulated cloud</text>
<path d="M%.0f %dV%d" stroke="#888" stroke-dasharray="3"/>
<text x="%[3]v" y="%d" text-anchor="middle" fill="#555">upstream</text>
`, plotWidth, bottom+lineHeight+4, x(1), plotMargin-4, bottom, plotMargin-8)
	for i, f := range figures {
		y, colour, verdict := plotMargin+lineHeight*i, "#2b6cb0", ""
		if !f.Met {
			colour, verdict = "#c05621", " missed"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsStart-8, y+13, html.EscapeString(f.Row+": "+f.Metric))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, barsStart, y+1, max(x(f.Value)-barsStart, 1), colour)
		fmt.Fprintf(&svg, `<path d="M%.1f %dv20" stroke="#000"/>`, x(f.Target), y-1)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%.2f%s</text>`+"\n", x(max(f.Value, f.Target))+5, y+13, f.Value, verdict)
	}
	fmt.Fprintf(&svg, `<text x="%d" y="%d" fill="#555">Shorter is better. A black tick is the target.</text>`+"\n</svg>\n", barsStart, bottom+16)
	return svg.String()
}
