package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const noTarget = -1

type measure struct {
	name, unit string
	// target is the most that the median may be: of the ratio, if there is one.
	target float64
}

// row holds one measure's runs. floors is empty for a plain value, and ratios unless one is judged.
type row struct {
	measure
	values, floors, ratios []float64
}

type report struct {
	log  func(format string, args ...any)
	rows []*row
}

func (r *report) row(m measure) *row {
	at := slices.IndexFunc(r.rows, func(row *row) bool { return row.measure == m })
	if at < 0 {
		at, r.rows = len(r.rows), append(r.rows, &row{measure: m})
	}
	return r.rows[at]
}

func (r *report) value(m measure, value float64) {
	r.log("%s: %s %s", m.name, figure(value), m.unit)
	row := r.row(m)
	row.values = append(row.values, value)
}

// beside is for a target of zero, which no ratio can show.
func (r *report) beside(m measure, value, floor float64) {
	r.log("%s: %s against %s %s", m.name, figure(value), figure(floor), m.unit)
	row := r.row(m)
	row.values, row.floors = append(row.values, value), append(row.floors, floor)
}

func (r *report) ratio(m measure, value, floor float64) {
	r.log("%s: %s against %s %s, %.2f×", m.name, figure(value), figure(floor), m.unit, value/floor)
	row := r.row(m)
	row.values, row.floors, row.ratios = append(row.values, value), append(row.floors, floor), append(row.ratios, value/floor)
}

// table is Markdown. Each figure is a median, with the range of the runs.
func (r *report) table() string {
	var table strings.Builder
	table.WriteString("| Measure | nsregistry | Baseline | Ratio | Target |\n|---|---|---|---|---|\n")
	for _, row := range r.rows {
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s |\n",
			row.name, spread(row.values, " "+row.unit), spread(row.floors, " "+row.unit), spread(row.ratios, "×"), row.verdict())
	}
	return table.String()
}

func (row *row) met() bool {
	if len(row.ratios) > 0 {
		return median(row.ratios) <= row.target
	}
	return median(row.values) <= row.target
}

func (row *row) verdict() string {
	if row.target == noTarget {
		return ""
	}
	unit, verdict := strings.TrimRight(" "+row.unit, " "), "met"
	if len(row.ratios) > 0 {
		unit = "×"
	}
	if !row.met() {
		verdict = "**missed**"
	}
	return fmt.Sprintf("≤ %g%s: %s", row.target, unit, verdict)
}

func spread(runs []float64, unit string) string {
	if len(runs) == 0 {
		return ""
	}
	text := figure(median(runs)) + strings.TrimRight(unit, " ")
	if least, most := figure(slices.Min(runs)), figure(slices.Max(runs)); least != most {
		text += " (" + least + "–" + most + ")"
	}
	return text
}

// figure keeps about three digits.
func figure(value float64) string {
	decimals := 2
	switch {
	case value >= 100 || value == math.Trunc(value):
		decimals = 0
	case value >= 10:
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func median(runs []float64) float64 {
	sorted := slices.Sorted(slices.Values(runs))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile is by nearest rank, in milliseconds.
func percentile(samples []time.Duration, percent int) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return milliseconds(sorted[(len(sorted)*percent+99)/100-1])
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }
