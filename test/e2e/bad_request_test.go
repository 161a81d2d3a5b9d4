package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestABadAdminRequestGetsItsCodeAndACause(t *testing.T) {
	in, _, _ := running(t, rig.Options{Values: "staticNamespaces: [$NAME-static, $NAME-absent]"})
	ctx := t.Context()
	failure := func(_ proto.Message, err error) error { return err }
	get := func(name string) error {
		return failure(in.Admin.GetNamespace(ctx, &nsregistryv1.GetNamespaceRequest{Name: name}))
	}
	list := func(request *nsregistryv1.ListNamespacesRequest) error {
		return failure(in.Admin.ListNamespaces(ctx, request))
	}
	resync := func(name, component string) error {
		return failure(in.Admin.Resync(ctx, &nsregistryv1.ResyncRequest{Name: name, Component: component}))
	}
	approve := func(names ...string) error {
		return failure(in.Admin.ApproveRemovals(ctx, &nsregistryv1.ApproveRemovalsRequest{Names: names}))
	}
	watch, err := in.Admin.WatchNamespaces(ctx, &nsregistryv1.WatchNamespacesRequest{Name: "Team_A"})
	require.NoError(t, err)
	firstPage, err := in.Admin.ListNamespaces(ctx, &nsregistryv1.ListNamespacesRequest{PageSize: 1})
	require.NoError(t, err)

	for _, refusal := range []struct {
		err   error
		code  codes.Code
		names string
	}{
		{get(""), codes.InvalidArgument, "name"},
		{get("Team_A"), codes.InvalidArgument, "lower-case"},
		{get("a\n\x1b[2J"), codes.InvalidArgument, `"a\n\x1b[2J"`},
		{get(strings.Repeat("a", 100_000)), codes.InvalidArgument, "63"},
		{get("nowhere"), codes.NotFound, "nowhere"},
		{readUntilEnd(watch), codes.InvalidArgument, "Team_A"},
		{list(&nsregistryv1.ListNamespacesRequest{PageSize: -1}), codes.InvalidArgument, "page_size"},
		{list(&nsregistryv1.ListNamespacesRequest{PageToken: "made up"}), codes.InvalidArgument, "page_token"},
		{list(&nsregistryv1.ListNamespacesRequest{PageToken: firstPage.GetNextPageToken(), Phase: rig.Failed}), codes.InvalidArgument, "same filters"},
		{list(&nsregistryv1.ListNamespacesRequest{Phase: 99}), codes.InvalidArgument, "phase"},
		{list(&nsregistryv1.ListNamespacesRequest{Source: 99}), codes.InvalidArgument, "source"},
		{resync("nowhere", ""), codes.NotFound, "nowhere"},
		{resync(in.NameOf("absent"), ""), codes.FailedPrecondition, "nothing to resync"},
		{resync("", "ruoter"), codes.InvalidArgument, "buildermgr, executor, router"},
		{approve(), codes.InvalidArgument, "names"},
		{approve("Team_A"), codes.InvalidArgument, "Team_A"},
		{approve(in.Static), codes.FailedPrecondition, in.Static},
	} {
		requireStatus(t, refusal.err, refusal.code, refusal.names)
	}
}

func TestABadSubscriptionIsRefusedWithACause(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	conn := in.Dial(in.Address, "")
	type requests = []*nsregistryv1.SubscribeRequest
	having := func(known *nsregistryv1.Known) *nsregistryv1.SubscribeRequest {
		request := helloFrom("router", "bad")
		request.Known = append(request.Known, known)
		return request
	}
	unfinished := helloFrom("router", "bad")
	unfinished.MoreKnown = true

	for _, refusal := range []struct {
		requests requests
		names    string
	}{
		{nil, "hello"},
		{requests{{Acks: []*nsregistryv1.Ack{{Id: 1}}}}, "hello"},
		{requests{helloFrom("ruoter", "bad")}, "buildermgr, executor, router"},
		{requests{helloFrom("", "bad")}, "buildermgr, executor, router"},
		{requests{helloFrom("router", "")}, "instance"},
		{requests{helloFrom("router", "two\nlines")}, "instance"},
		{requests{helloFrom("router", "bad", "a.b")}, "parts"},
		{requests{helloFrom("router", "bad", "env", "env")}, "twice"},
		{requests{helloFrom("router", "bad"), helloFrom("router", "bad")}, "first request"},
		{requests{unfinished}, "more_known"},
		{requests{helloFrom("router", "bad"), {Known: []*nsregistryv1.Known{{Name: "a", Uid: "1"}}}}, "more_known"},
		{requests{having(&nsregistryv1.Known{Name: "Team_A", Uid: "1"})}, "Team_A"},
		{requests{having(&nsregistryv1.Known{Name: "a"})}, "uid"},
		{requests{having(&nsregistryv1.Known{Part: "env", Name: "a", Uid: "1"})}, "env"},
	} {
		stream := openStream(t, conn, refusal.requests...)
		require.NoError(t, stream.CloseSend())
		requireStatus(t, readUntilEnd(stream), codes.InvalidArgument, refusal.names)
	}

	in.AwaitSubscribers(3)
	requireUntouched(t, in, subscribers, in.Static, in.Marker())
}
