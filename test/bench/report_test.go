package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestReportJudgesTheMedianOfThePairs(t *testing.T) {
	r := &report{log: t.Logf}
	for _, pair := range [][2]float64{{11, 10}, {30, 20}, {13, 10}} {
		r.ratio(measure{"A & B", "s", 1.25}, pair[0], pair[1])
		r.value(measure{"Writes", "", 8}, 8)
		r.beside(measure{"Watches", "", 0}, 0, pair[1])
	}
	assert.Contains(t, r.table(), "| A & B | 13 s (11–30) | 10 s (10–20) | 1.30× (1.10–1.50) | ≤ 1.25×: **missed** |\n")
	assert.Contains(t, r.table(), "| Writes | 8 |  |  | ≤ 8: met |\n")
	assert.Contains(t, r.table(), "| Watches | 0 | 10 (10–20) |  | ≤ 0: met |\n")
}

func TestPercentileIsByNearestRank(t *testing.T) {
	var samples []time.Duration
	for i := 100; i > 0; i-- {
		samples = append(samples, time.Duration(i)*time.Millisecond)
	}
	assert.Equal(t, 50.0, percentile(samples, 50))
	assert.Equal(t, 99.0, percentile(samples, 99))
}
