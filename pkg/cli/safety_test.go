package cli

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"sigs.k8s.io/yaml"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func assertPrintable(t *testing.T, output string) {
	t.Helper()
	assert.False(t, strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !strconv.IsGraphic(r) }), "%q", output)
	assert.NotRegexp(t, `(?m)^\s*error: forged`, output)
}

// hostileRegistry puts control characters in every string that it sends.
type hostileRegistry struct {
	nsregistryv1.UnimplementedAdminServiceServer
}

func hostileRecords() []*nsregistryv1.NamespaceRecord {
	var records []*nsregistryv1.NamespaceRecord
	for _, name := range []string{"a", hostile} {
		r := record(name, failed, parts{hostile: failedPart(hostile), "router": pendingPart(hostile)})
		r.Uid, r.Reason, r.LastError, r.Labels, r.RemovalHeld = hostile, hostile, hostile, map[string]string{hostile: hostile}, true
		r.Profile, r.Fix, r.PendingDeletions = hostile, hostile, []string{hostile}
		r.Warnings = []*nsregistryv1.Warning{{Object: hostile, Message: hostile, Fix: hostile}}
		records = append(records, r)
	}
	return records
}

func (hostileRegistry) GetSummary(context.Context, *nsregistryv1.GetSummaryRequest) (*nsregistryv1.GetSummaryResponse, error) {
	return &nsregistryv1.GetSummaryResponse{
		PhaseCounts: map[string]int32{"failed": 2, hostile: 1}, MissingComponents: []string{hostile}, HeldRemovals: []string{hostile},
		WarnedNamespaces: []string{hostile},
	}, nil
}

func (hostileRegistry) ListSubscribers(context.Context, *nsregistryv1.ListSubscribersRequest) (*nsregistryv1.ListSubscribersResponse, error) {
	return &nsregistryv1.ListSubscribersResponse{
		Components:  []*nsregistryv1.Component{{Name: hostile}},
		Subscribers: []*nsregistryv1.Subscriber{{Component: hostile, Instance: hostile, TimedOut: true}},
	}, nil
}

func (hostileRegistry) ListNamespaces(context.Context, *nsregistryv1.ListNamespacesRequest) (*nsregistryv1.ListNamespacesResponse, error) {
	return &nsregistryv1.ListNamespacesResponse{Namespaces: hostileRecords()}, nil
}

func (hostileRegistry) GetNamespace(_ context.Context, request *nsregistryv1.GetNamespaceRequest) (*nsregistryv1.GetNamespaceResponse, error) {
	if request.GetName() != "a" {
		return nil, status.Error(codes.NotFound, hostile)
	}
	return &nsregistryv1.GetNamespaceResponse{
		Namespace: hostileRecords()[1], QuotaError: hostile, Quota: []*nsregistryv1.QuotaUsage{{Resource: hostile, Used: hostile, Allowed: hostile}},
	}, nil
}

func (hostileRegistry) WatchNamespaces(_ *nsregistryv1.WatchNamespacesRequest, stream watchStream) error {
	return stream.Send(&nsregistryv1.WatchNamespacesResponse{Namespaces: hostileRecords(), Synced: true})
}

func (hostileRegistry) ApproveRemovals(context.Context, *nsregistryv1.ApproveRemovalsRequest) (*nsregistryv1.ApproveRemovalsResponse, error) {
	return &nsregistryv1.ApproveRemovalsResponse{Names: []string{hostile}}, nil
}

func TestNoTextFromTheServerCanDisturbATerminal(t *testing.T) {
	ctx := t.Context()
	completed := func(complete func(*Admin, context.Context) ([]string, error)) func(*session) error {
		return func(s *session) error {
			choices, err := complete(s.Admin, ctx)
			s.stdout.WriteString(strings.ReplaceAll(strings.Join(choices, "\n"), "\t", " "))
			return err
		}
	}
	commands := map[string]func(*session) error{
		"status":     func(s *session) error { return s.Status(ctx) },
		"list":       func(s *session) error { return s.List(ctx, ListOptions{}) },
		"describe":   func(s *session) error { return s.Describe(ctx, "a") },
		"not found":  func(s *session) error { return s.Describe(ctx, "b") },
		"wait":       func(s *session) error { return s.Wait(ctx, WaitOptions{Names: []string{"a", "b"}, For: ForActive}) },
		"wait all":   func(s *session) error { return s.Wait(ctx, WaitOptions{All: true, For: ForActive}) },
		"approve":    func(s *session) error { return s.ApproveRemovals(ctx, ApproveOptions{All: true, Confirm: true}) },
		"names":      completed((*Admin).CompleteNamespaces),
		"held":       completed((*Admin).CompleteHeld),
		"components": completed((*Admin).CompleteComponents),
	}
	for name, run := range commands {
		for _, format := range []Format{"", FormatJSON, FormatYAML, FormatName} {
			t.Run(name+"/"+string(format), func(t *testing.T) {
				s := connect(t, hostileRegistry{}, format)
				if err := run(s); err != nil {
					s.notes.Failure(AsError(err))
				}
				output := s.stdout.String() + s.stderr.String()
				assert.Contains(t, output, "boom", "the text is shown, not dropped")
				assertPrintable(t, output)
			})
		}
	}
}

func TestDocumentsKeepEveryStringsMeaning(t *testing.T) {
	texts := []string{"", hostile, "yes", "On", "null", "~", "1e3", "0x10", "1:20", "2026-01-01", "<<", "a: b", "- a", " a ", "a\n", "\n a", `\u001b`}
	pieces := []rune("a \n\t\"'\\#:<é世😀\x00\x1b\x7f\u0085\u009b\u00a0\u202e\u2028\ufeff\ufffe\U000e0001")
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		runes := make([]rune, random.IntN(200))
		for i := range runes {
			runes[i] = pieces[random.IntN(len(pieces))]
		}
		texts = append(texts, string(runes))
	}

	for format, decode := range map[Format]func([]byte, *map[string][]string) error{
		FormatJSON: func(doc []byte, into *map[string][]string) error { return json.Unmarshal(doc, into) },
		FormatYAML: func(doc []byte, into *map[string][]string) error { return yaml.Unmarshal(doc, into) },
	} {
		// One document each, since a single string can change how the whole is written.
		for _, text := range texts {
			want := map[string][]string{"texts": {text}, "no": {}}
			doc := printed(func(out *Terminal) { require.NoError(t, out.Document(format, want)) })
			assertPrintable(t, doc)
			var got map[string][]string
			require.NoError(t, decode([]byte(doc), &got))
			assert.Equal(t, want, got, format)
		}
	}
}

func TestYAMLIsInBlockStyleWithZeroValues(t *testing.T) {
	assert.Equal(t, `
fix: ""
lastError: ""
reasonCode: REASON_CODE_UNSPECIFIED
state: PART_STATE_REGISTERING
updatedAt: "2026-01-01T11:59:00Z"
waitingFor:
- router
`, printed(func(out *Terminal) { require.NoError(t, out.Document(FormatYAML, message{pendingPart("router")})) }))
}
