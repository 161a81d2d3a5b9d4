package e2e

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/httpstream"
	"k8s.io/apimachinery/pkg/util/httpstream/spdy"
	"k8s.io/client-go/tools/portforward"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// cliKubelet stands in for a node, so that the real API server authorizes, admits
// and relays a port-forward. Its pods are processes on loopback.
type cliKubelet struct {
	t  *testing.T
	in *rig.Install

	mu        sync.Mutex
	addresses map[string]string
	// reached names the pod of each forward so far.
	reached []string
}

func newCLIKubelet(t *testing.T, in *rig.Install) *cliKubelet {
	t.Helper()
	k := &cliKubelet{t: t, in: in, addresses: map[string]string{}}
	server := httptest.NewTLSServer(k)
	t.Cleanup(server.Close)
	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	_, err := in.Cluster.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: in.Name},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port())}},
		},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return k
}

// addPod creates a pod in the install's namespace whose every port leads to an address.
func (k *cliKubelet) addPod(name, address string) {
	k.t.Helper()
	k.mu.Lock()
	k.addresses[name] = address
	k.mu.Unlock()
	_, err := k.in.Cluster.Client.CoreV1().Pods(k.in.Namespace).Create(k.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PodSpec{NodeName: k.in.Name, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, metav1.CreateOptions{})
	require.NoError(k.t, err)
}

// addReplica makes a registry a ready pod of the chart's Service, and returns the pod's name.
func (k *cliKubelet) addReplica(suffix string, registry *rig.Registry) string {
	k.t.Helper()
	name := k.in.Name + "-7d9c5b4f6-" + suffix
	k.addPod(name, registry.Address)
	_, err := k.in.Cluster.Client.DiscoveryV1().EndpointSlices(k.in.Namespace).Create(k.t.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: k.in.Name}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("grpc"), Port: new(int32(9090))}},
		// Loopback is not allowed here, and nothing dials this address.
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: name}}},
	}, metav1.CreateOptions{})
	require.NoError(k.t, err)
	return name
}

func (k *cliKubelet) lastReached() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.reached[len(k.reached)-1]
}

// ServeHTTP answers /portForward/NAMESPACE/POD.
func (k *cliKubelet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pod := path.Base(r.URL.Path)
	k.mu.Lock()
	address := k.addresses[pod]
	k.reached = append(k.reached, pod)
	k.mu.Unlock()
	if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
		return
	}
	tunnel := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
			go k.relay(stream, replied, address)
		}
		return nil
	})
	if tunnel != nil {
		<-tunnel.CloseChan()
	}
}

func (k *cliKubelet) relay(stream httpstream.Stream, replied <-chan struct{}, address string) {
	<-replied
	defer stream.Close()
	conn, err := new(net.Dialer).DialContext(k.t.Context(), "tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer conn.Close()
		_, _ = io.Copy(conn, stream)
	}()
	_, _ = io.Copy(stream, conn)
}

// cliWithKubeconfig has a kubeconfig and no other setting.
func cliWithKubeconfig(t *testing.T, kubeconfig string) cliRunner {
	return cliRunner{t, []string{"KUBECONFIG=" + kubeconfig}}
}
