package cli

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

const (
	registering = nsregistryv1.Phase_PHASE_REGISTERING
	active      = nsregistryv1.Phase_PHASE_ACTIVE
	failed      = nsregistryv1.Phase_PHASE_FAILED
	leaving     = nsregistryv1.Phase_PHASE_DEREGISTERING
	removed     = nsregistryv1.Phase_PHASE_REMOVED

	// hostile clears the screen, sets the title, rewrites its line, forges
	// another, and reverses what follows.
	hostile = "boom\x1b[2J\x1b]0;owned\a\rall is well\nerror: forged\u009b31m\x7f\u202e\u2028\U000e0001"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) *timestamppb.Timestamp { return timestamppb.New(now.Add(-d)) }

type parts = map[string]*nsregistryv1.Part

func record(name string, phase nsregistryv1.Phase, p parts) *nsregistryv1.NamespaceRecord {
	return &nsregistryv1.NamespaceRecord{
		Name: name, Uid: "uid-" + name, Phase: phase, Source: nsregistryv1.Source_SOURCE_WATCHER,
		UpdatedAt: ago(time.Minute), Parts: p,
	}
}

func donePart() *nsregistryv1.Part {
	return &nsregistryv1.Part{State: nsregistryv1.PartState_PART_STATE_ACTIVE, UpdatedAt: ago(5 * time.Minute)}
}

func failedPart(why string) *nsregistryv1.Part {
	return &nsregistryv1.Part{State: nsregistryv1.PartState_PART_STATE_FAILED, UpdatedAt: ago(time.Minute), LastError: why}
}

func pendingPart(waitingFor ...string) *nsregistryv1.Part {
	return &nsregistryv1.Part{State: nsregistryv1.PartState_PART_STATE_REGISTERING, UpdatedAt: ago(time.Minute), WaitingFor: waitingFor}
}

func coded(part *nsregistryv1.Part, code nsregistryv1.ReasonCode) *nsregistryv1.Part {
	part.ReasonCode = code
	return part
}

// printed returns what draw writes off a terminal, after a newline that lets
// an expectation start on a line of its own.
func printed(draw func(*Terminal)) string {
	var out strings.Builder
	draw(NewTerminal(&out))
	return "\n" + out.String()
}

// session is an Admin and what it has printed.
type session struct {
	*Admin
	stdout, stderr bytes.Buffer
}

// connect serves a scripted AdminService on loopback, for the answers that a
// real registry cannot be made to give on cue.
func connect(t *testing.T, service nsregistryv1.AdminServiceServer, format Format) *session {
	t.Helper()
	address, err := scripted.Listen(t.Context(), nil, service)
	require.NoError(t, err)

	s := &session{}
	s.Admin, err = Connect(t.Context(),
		Connection{Options: dial.Options{Address: address, Insecure: true}, RequestTimeout: time.Minute},
		Output{Format: format, Stdout: &s.stdout, Stderr: &s.stderr},
	)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}
