package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// How long the stop takes is the soak's to measure. Here no stream would ever
// end by itself, so that it stops at all shows that it ends them.
func TestAGracefulStopEndsEveryKindOfOpenStream(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, subscribers := running(t, rig.Options{})
	conn := in.Dial(in.Address, "")
	blocked := in.NameOf("blocked")
	unblock := subscribers.Router.Block(rig.Match{Name: blocked})
	in.Tenant("blocked")
	subscribers.Router.AwaitCalls(rig.Match{Name: blocked}, 1)

	mute := openStream(t, conn)
	unfinished := helloFrom("router", "unfinished")
	unfinished.MoreKnown = true
	greeting := openStream(t, conn, unfinished)
	observer := openStream(t, conn, helloFrom("router", "observer"))
	require.NoError(t, observer.CloseSend())
	readUntilSynced(t, observer)
	watch, err := in.Admin.WatchNamespaces(t.Context(), &nsregistryv1.WatchNamespacesRequest{})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)
	// This peer will not even see the end of its connection.
	proxy := rig.NewProxy(t, in.Address)
	readUntilSynced(t, openStream(t, in.Dial(proxy.Address, ""), helloFrom("router", "stalled")))
	proxy.Stall()

	signalled := time.Now()
	require.NoError(t, registry.Stop())
	t.Logf("stopped in %s", time.Since(signalled))

	for _, err := range []error{readUntilEnd(mute), readUntilEnd(greeting), readUntilEnd(observer), readUntilEnd(watch)} {
		requireStatus(t, err, codes.Unavailable)
	}
	unblock()
	registry.Restart()
	in.AwaitActive(blocked)
	requireUntouched(t, in, subscribers, in.Static)
}
