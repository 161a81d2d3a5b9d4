package registry

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

func TestDeferrableTasksYieldButAreNotStarved(t *testing.T) {
	q := newQueues(nil)
	defer q.shutDown()
	for i := range 20 {
		for _, priority := range []lifecycle.Priority{lifecycle.Background, lifecycle.Deferrable, lifecycle.Urgent} {
			q.add(lifecycle.Task{Name: fmt.Sprint(i), Priority: priority})
		}
	}
	var order []lifecycle.Priority
	for q.foreground.Len() > 0 {
		task, _ := q.foreground.Get()
		order = append(order, task.Priority)
	}
	urgent, deferrable := []lifecycle.Priority{lifecycle.Urgent}, []lifecycle.Priority{lifecycle.Deferrable}
	assert.Equal(t, slices.Concat(slices.Repeat(urgent, 15), deferrable, slices.Repeat(urgent, 5), slices.Repeat(deferrable, 19)), order)
	assert.Equal(t, 20, q.background.Len())
}
