package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// pagedRegistry has five records, two a page, of which t1 and t3 are held. It
// has no leader for its second call.
type pagedRegistry struct {
	nsregistryv1.UnimplementedAdminServiceServer
	calls    atomic.Int32
	approved chan []string
}

func (r *pagedRegistry) ListNamespaces(_ context.Context, request *nsregistryv1.ListNamespacesRequest) (*nsregistryv1.ListNamespacesResponse, error) {
	if r.calls.Add(1) == 2 {
		return nil, errNoLeader
	}
	const total = 5
	start, _ := strconv.Atoi(request.GetPageToken())
	page := &nsregistryv1.ListNamespacesResponse{}
	for i := start; i < min(start+2, total); i++ {
		next := record(fmt.Sprint("t", i), active, nil)
		next.RemovalHeld = i%2 == 1
		page.Namespaces = append(page.Namespaces, next)
	}
	if start+2 < total {
		page.NextPageToken = strconv.Itoa(start + 2)
	}
	return page, nil
}

func (r *pagedRegistry) ApproveRemovals(_ context.Context, request *nsregistryv1.ApproveRemovalsRequest) (*nsregistryv1.ApproveRemovalsResponse, error) {
	for _, name := range request.GetNames() {
		if request.GetHolds()[name] != nsregistryv1.ReasonCode_REASON_CODE_REMOVAL_HELD {
			return nil, fmt.Errorf("the approval of %s does not name the hold that was shown", name)
		}
	}
	r.approved <- request.GetNames()
	return &nsregistryv1.ApproveRemovalsResponse{Names: request.GetNames()}, nil
}

func (*pagedRegistry) ListSubscribers(_ context.Context, request *nsregistryv1.ListSubscribersRequest) (*nsregistryv1.ListSubscribersResponse, error) {
	page := &nsregistryv1.ListSubscribersResponse{Subscribers: []*nsregistryv1.Subscriber{{}}, Components: []*nsregistryv1.Component{{}}}
	if request.GetPageToken() == "" {
		page.NextPageToken = "more"
	}
	return page, nil
}

func TestStatusReadsEveryPageOfSubscribers(t *testing.T) {
	all, err := connect(t, &pagedRegistry{}, "").subscribers(t.Context())
	require.NoError(t, err)
	assert.Len(t, all.GetSubscribers(), 2)
	assert.Len(t, all.GetComponents(), 1)
}

func TestListReadsEveryPageThroughAFailover(t *testing.T) {
	s := connect(t, &pagedRegistry{}, FormatName)
	require.NoError(t, s.List(t.Context(), ListOptions{}))
	assert.Equal(t, "t0\nt1\nt2\nt3\nt4\n", s.stdout.String())
	assert.Contains(t, s.stderr.String(), "no leader")
}

func TestApprovalNeedsConsent(t *testing.T) {
	for name, c := range map[string]struct {
		options  ApproveOptions
		approved []string
		code     int
	}{
		"names":             {ApproveOptions{Names: []string{"t3"}}, []string{"t3"}, ExitOK},
		"all, confirmed":    {ApproveOptions{All: true, Confirm: true}, []string{"t1", "t3"}, ExitOK},
		"all, answered yes": {ApproveOptions{All: true, Answers: strings.NewReader("Y\n")}, []string{"t1", "t3"}, ExitOK},
		"all, no answer":    {ApproveOptions{All: true, Answers: strings.NewReader("\n")}, nil, ExitFailed},
		"all, no keyboard":  {ApproveOptions{All: true}, nil, ExitUsage},
		"empty list":        {ApproveOptions{Confirm: true, Answers: strings.NewReader("y\n")}, nil, ExitUsage},
		"dry run":           {ApproveOptions{All: true, Confirm: true, DryRun: true}, nil, ExitOK},
		"one is not held":   {ApproveOptions{Names: []string{"t1", "t2"}}, nil, ExitFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registry := &pagedRegistry{approved: make(chan []string, 1)}
			s := connect(t, registry, "")
			code := ExitOK
			if err := s.ApproveRemovals(t.Context(), c.options); err != nil {
				code = AsError(err).Code
			}
			assert.Equal(t, c.code, code)
			close(registry.approved)
			assert.Equal(t, c.approved, <-registry.approved)
			for _, name := range c.approved {
				assert.Regexp(t, `(?m)^`+name+` +Active,RemovalHeld`, s.stdout.String())
			}
		})
	}
}
