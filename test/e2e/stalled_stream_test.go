package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestASilentlyStalledStreamIsNoticedAndReplaced(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	in.Subscribe("buildermgr")
	in.Subscribe("executor")
	proxy := rig.NewProxy(t, in.Address)
	router := in.NewSubscriber("router")
	router.Config.Address = proxy.Address
	router.Start()
	a := in.Marker()

	proxy.StallOpen()
	b := in.Tenant("b")

	in.AwaitActive(b)
	require.Equal(t, []rig.Op{rig.Add}, router.Ops(b))
	require.Equal(t, []rig.Op{rig.Add}, router.Ops(a))
}

func TestAReplicaThatVanishesStopsHoldingTenantsBack(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{Values: "ackTimeout: 10m"})
	proxy := rig.NewProxy(t, in.Address)
	vanishing := in.NewSubscriber("router")
	vanishing.Config.Address = proxy.Address
	vanishing.Start()
	in.AwaitSubscribers(4)

	// It cannot reconnect, so only the registry's own pings can end its stream.
	proxy.Stall()
	b := in.Tenant("b")

	in.AwaitActive(b)
	in.AwaitSubscribers(3)
	require.Equal(t, []string{in.Static}, vanishing.Namespaces())

	proxy.Resume()
	vanishing.AwaitNamespaces(b)
}
