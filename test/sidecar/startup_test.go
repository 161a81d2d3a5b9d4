package sidecar

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestTheProbeAndTheRoutersFirstListDoNotWaitForTheRegistry(t *testing.T) {
	in := install(t, "router")
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: "one"}, AddressType: discoveryv1.AddressTypeIPv4}
	_, err := shared.Client.DiscoveryV1().EndpointSlices(in.Static).Create(t.Context(), slice, metav1.CreateOptions{})
	require.NoError(t, err)
	sidecar := in.StartSidecar("router")
	probe := proc.Command{Name: "probe", Path: rig.Binary(t, rig.RegistryProgram), Args: []string{"sidecar", "--probe", "--write-kubeconfig=" + sidecar.Kubeconfig}}
	assert.Equal(t, 0, rig.Run(t, probe).Code)

	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(sidecar.Config()), 0)
	slices := factory.Discovery().V1().EndpointSlices().Informer()
	factory.Start(t.Context().Done())
	await(t, "the slices to sync", slices.HasSynced)
	router := start(t, sidecar, "router")
	assert.Never(t, func() bool { return router.knows(in.Static) }, brief, brief/10)

	in.Serve()
	in.AwaitActive(in.Static)
	await(t, "the slice to arrive", func() bool { return len(slices.GetStore().List()) == 1 })

	sidecar.Kill()
	assert.Equal(t, 1, rig.Run(t, probe).Code)
}

func TestBadUsageNamesTheFix(t *testing.T) {
	in := install(t, "router")
	written := "--write-kubeconfig=" + t.TempDir() + "/kubeconfig"
	upstream := "--kubeconfig=" + in.Kubeconfig
	for want, args := range map[string][]string{
		"--component is required":        {written, upstream},
		"--write-kubeconfig is required": {"--component=router", upstream},
		"pass --kubeconfig":              {"--component=router", written},
		"NSREGISTRY_ADDRESS":             {"--component=router", written, upstream},
		"not a DNS label":                {"--component=Router", written, upstream},
		"use a loopback address":         {"--component=storagesvc", written, upstream, "--listen=:0"},
		"no sidecar wrote it":            {"--component=storagesvc", "--write-kubeconfig=" + in.Kubeconfig, upstream},
	} {
		result := rig.Run(t, proc.Command{Name: "sidecar", Path: rig.Binary(t, rig.RegistryProgram), Args: append([]string{"sidecar"}, args...)})
		assert.Equal(t, 2, result.Code, want)
		assert.Contains(t, result.Stderr, want)
	}
}
