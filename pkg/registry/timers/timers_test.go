package timers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/timers"
)

func TestTimersFireByTimeThenInOrderUnlessStopped(t *testing.T) {
	q := timers.New(time.Unix(0, 0), 1)
	fired := ""
	after := func(seconds int, name string) *timers.Timer {
		return q.After(time.Duration(seconds)*time.Second, func() { fired += name })
	}
	after(2, "c")
	first := after(1, "a")
	after(1, "stopped").Stop()
	after(1, "b")
	last := after(3, "not due")

	q.Now = q.Now.Add(2 * time.Second)
	for q.FireNext() {
		assert.False(t, first.Pending())
	}
	assert.Equal(t, "abc", fired)
	assert.True(t, last.Pending())
}

func TestBackoffDoublesUpToThirtySeconds(t *testing.T) {
	q := timers.New(time.Unix(0, 0), 1)
	for failures, longest := range map[int]float64{1: 0.5, 2: 1, 6: 16, 7: 30, 1000: 30} {
		assert.InDelta(t, 0.75*longest, q.Backoff(failures).Seconds(), 0.25*longest, failures)
	}
}
