package main

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	margin     = 24
	plotWidth  = chartWidth - 2*margin - 60
	headHeight = 64
	rowHeight  = 48
)

// chart draws each ratio that has a target as a bar, with its range and that target.
func (r *report) chart() string {
	rows := slices.DeleteFunc(slices.Clone(r.rows), func(row *row) bool { return len(row.ratios) == 0 || row.target == noTarget })
	most := 1.0
	for _, row := range rows {
		most = math.Ceil(max(most, row.target, slices.Max(row.ratios)))
	}
	x := func(ratio float64) float64 { return margin + ratio/most*plotWidth }
	bottom := headHeight + len(rows)*rowHeight

	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="#1f2328">`, chartWidth, bottom+36)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="%d" y="26" font-size="16" font-weight="bold">nsregistry as a multiple of each baseline (lower is better)</text>`, margin)
	draw(`<text x="%d" y="46" fill="#59636e">Bar: median. Thin line: range of the runs. Black mark: target.</text>`, margin)
	for ratio := 0.0; ratio <= most; ratio++ {
		draw(`<path d="M%.1f %dV%d" stroke="#e4e8ec"/>`, x(ratio), headHeight, bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle" fill="#59636e">%g×</text>`, x(ratio), bottom+18, ratio)
	}
	for i, row := range rows {
		top, colour, note := headHeight+i*rowHeight, "#5b9bd5", ""
		if !row.met() {
			colour, note = "#e8913a", ", missed"
		}
		draw(`<text x="%d" y="%d">%s: <tspan font-weight="bold">%.2f×%s</tspan></text>`, margin+4, top+14, html.EscapeString(row.name), median(row.ratios), note)
		draw(`<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, margin, top+21, x(median(row.ratios))-margin, colour)
		draw(`<path d="M%.1f %dH%.1f" stroke="#1f2328"/>`, x(slices.Min(row.ratios)), top+29, x(slices.Max(row.ratios)))
		draw(`<path d="M%.1f %dv22" stroke="#000" stroke-width="3"/>`, x(row.target), top+18)
	}
	draw(`</svg>`)
	return svg.String()
}
