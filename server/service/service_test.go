package service

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func TestPayloadsStayUnderOneMiBAndLoseNothing(t *testing.T) {
	event := &nsregistryv1.Event{Part: strings.Repeat("x", 100<<10)}
	for _, count := range []int{0, 1, 9, 10, 25} {
		var sent int
		var lasts []bool
		for events, last := range payloads(slices.Repeat([]*nsregistryv1.Event{event}, count)) {
			assert.Less(t, proto.Size(&nsregistryv1.SubscribeResponse{Events: events}), 1<<20)
			sent, lasts = sent+len(events), append(lasts, last)
		}
		assert.Equal(t, count, sent)
		assert.Equal(t, len(lasts)-1, slices.Index(lasts, true))
	}
}

func TestLargestSummaryFitsInAMessage(t *testing.T) {
	summary := toSummary(lifecycle.Summary{Held: slices.Repeat([]string{strings.Repeat("x", 63)}, lifecycle.MaxNamespaces)})
	assert.Less(t, proto.Size(summary), 1<<20)
	assert.EqualValues(t, lifecycle.MaxNamespaces, summary.GetHeldRemovalCount())
}

func TestPanicBesideAHandlerReachesTheHandler(t *testing.T) {
	ended := <-spawn(func() error { panic("boom") })
	assert.Contains(t, ended.panicked, "boom")
	assert.Panics(t, func() { _ = ended.result() })
}

func TestEveryPhaseHasAnEnum(t *testing.T) {
	for _, phase := range lifecycle.Phases() {
		assert.Equal(t, "PHASE_"+strings.ToUpper(string(phase)), phases[phase].String())
	}
	assert.Len(t, nsregistryv1.Phase_name, len(lifecycle.Phases())+1)
}
