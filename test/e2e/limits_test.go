package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// serveCapped starts a registry that dies if it allocates more than so many MiB.
func serveCapped(in *rig.Install, mib int) {
	registry := in.NewRegistry()
	registry.MemoryCap = mib
	registry.Start()
	registry.AwaitReady()
}

func TestTooManyStreamsAreRefused(t *testing.T) {
	cluster.SkipIfShort(t)
	const limit = 2000
	in := install(t, rig.Options{})
	serveCapped(in, 512)
	subscribers := in.SubscribeAll()
	var streams []subscription
	var conn *grpc.ClientConn
	for i := range limit - len(subscribers.All()) {
		if i%100 == 0 {
			conn = in.Dial(in.Address, "")
		}
		stream := openStream(t, conn, helloFrom("router", strconv.Itoa(i)))
		require.NoError(t, stream.CloseSend())
		streams = append(streams, stream)
	}
	for _, stream := range streams {
		readUntilSynced(t, stream)
	}

	extra := openStream(t, in.Dial(in.Address, ""), helloFrom("router", "one-too-many"))
	requireStatus(t, readUntilEnd(extra), codes.ResourceExhausted, "2000")

	requireUntouched(t, in, subscribers, in.Marker())
	require.NoError(t, conn.Close())
	in.Subscribe("router")
}

func TestTooManyPartsAreRefused(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	serveCapped(in, 256)
	conn := in.Dial(in.Address, "")
	parts := make([]string, 100_000)
	for i := range parts {
		parts[i] = strconv.Itoa(i)
	}

	for _, count := range []int{17, len(parts)} {
		requireStatus(t, readUntilEnd(openStream(t, conn, helloFrom("router", "many", parts[:count]...))), codes.InvalidArgument, "16")
	}
	require.Len(t, readUntilSynced(t, openStream(t, conn, helloFrom("router", "many", parts[:16]...))), 16)
}

func TestAnEndlessInventoryIsRefused(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	serveCapped(in, 256)
	subscribers := in.SubscribeAll()
	hello := helloFrom("router", "endless")
	hello.MoreKnown = true
	stream := openStream(t, in.Dial(in.Address, ""), hello)

	for sent := 0; ; {
		more := &nsregistryv1.SubscribeRequest{MoreKnown: true}
		for range 5000 {
			sent++
			more.Known = append(more.Known, &nsregistryv1.Known{Name: fmt.Sprintf("%063d", sent), Uid: fmt.Sprintf("%036d", sent)})
		}
		if stream.Send(more) != nil {
			break
		}
	}

	requireStatus(t, readUntilEnd(stream), codes.ResourceExhausted, "50000")
	requireUntouched(t, in, subscribers, in.Marker())
}

func TestAnOversizedRequestIsRefusedAndALongErrorIsCut(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	serveCapped(in, 256)
	stream := openStream(t, in.Dial(in.Address, ""), helloFrom("router", "wordy"))
	id := readUntilSynced(t, stream)[0].GetId()
	fail := func(text string) {
		// If the stream is ended meanwhile, Recv says why.
		_ = stream.Send(&nsregistryv1.SubscribeRequest{Acks: []*nsregistryv1.Ack{{Id: id, Error: text}}})
	}

	fail("x" + strings.Repeat("é", 400_000))
	text := in.AwaitPhase(in.Static, rig.Failed).GetLastError()
	require.LessOrEqual(t, len(text), 1<<10)
	require.True(t, strings.HasPrefix(text, "xéé") && utf8.ValidString(text), text)

	fail(strings.Repeat("x", 2<<20))
	requireStatus(t, readUntilEnd(stream), codes.ResourceExhausted, strconv.Itoa(1<<20))
	awaitPart(in, in.Static, "router", partRegistering)
}

func TestNoAnswerExceedsOneMiB(t *testing.T) {
	cluster.SkipIfShort(t)
	// Every registry on a cluster would have to read these bulky namespaces.
	in := dedicated(t, cluster.Options{NoControllers: true}).Install(t, rig.Options{})
	const bulky = 7
	for i := range bulky {
		in.Tenant(strconv.Itoa(i), bulkyLabels(200))
	}
	huge := in.Tenant("huge", bulkyLabels(300))
	serveCapped(in, 256)
	in.SubscribeAll()
	in.AwaitActive(huge)
	require.Contains(t, in.Record(huge).GetReason(), "labels")
	require.Empty(t, in.Record(huge).GetLabels())
	const records = bulky + 2

	conn := in.Dial(in.Address, "", grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<20)))
	require.Len(t, readUntilSynced(t, openStream(t, conn, helloFrom("router", "strict"))), records)

	admin, listed := nsregistryv1.NewAdminServiceClient(conn), 0
	for request, more := new(nsregistryv1.ListNamespacesRequest), true; more; more = request.GetPageToken() != "" {
		page, err := admin.ListNamespaces(t.Context(), request)
		require.NoError(t, err)
		listed, request.PageToken = listed+len(page.GetNamespaces()), page.GetNextPageToken()
	}
	require.Equal(t, records, listed)

	watch, err := admin.WatchNamespaces(t.Context(), &nsregistryv1.WatchNamespacesRequest{})
	require.NoError(t, err)
	watched := map[string]bool{}
	for synced := false; !synced; {
		response, err := watch.Recv()
		require.NoError(t, err)
		for _, record := range response.GetNamespaces() {
			watched[record.GetName()] = true
		}
		synced = response.GetSynced()
	}
	require.Len(t, watched, records)
}
