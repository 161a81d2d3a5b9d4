package top

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRatesOutlastARestartOfTheRouter(t *testing.T) {
	start := time.Now()
	before := sample{start, map[Column]byNamespace{Calls: {"steady": 10, "reset": 500}}}
	after := sample{start.Add(2 * time.Second), map[Column]byNamespace{Calls: {"steady": 30, "reset": 4, "new": 6}}}
	assert.Equal(t, byNamespace{"steady": 10, "reset": 2, "new": 3}, after.ratesSince(before)[Calls])
}
