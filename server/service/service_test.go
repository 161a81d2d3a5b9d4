package service

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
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

func TestTheCodesAndTheEnumAreTheSame(t *testing.T) {
	source, err := os.ReadFile("../../pkg/registry/lifecycle/codes.go")
	require.NoError(t, err)
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	for _, code := range codes {
		assert.NotZero(t, toCode(lifecycle.Code(code[1])), code[1])
	}
	assert.Len(t, nsregistryv1.ReasonCode_name, len(codes)+1)
}

func TestErrorsCarryAReason(t *testing.T) {
	for want, err := range map[rpcerror.Reason]error{
		rpcerror.NotSynced:        fmt.Errorf("%w: no answer", registry.ErrNotSynced),
		rpcerror.NotServed:        registry.NotServedError{Explanation: "100% unlabelled"},
		rpcerror.NotHeld:          lifecycle.NotHeldError{Names: []string{"a"}},
		rpcerror.UnknownComponent: delivery.UnknownComponentError{Name: "ruoter"},
		rpcerror.LimitReached:     delivery.ErrTooManyUnknown,
	} {
		assert.Equal(t, want, rpcerror.ReasonOf(toStatus(err)))
		assert.Equal(t, err.Error(), status.Convert(toStatus(err)).Message())
	}
}
