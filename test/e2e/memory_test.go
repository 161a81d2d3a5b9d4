package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const mebibyte = 1 << 20

// servePlain starts a registry without the race detector, whose memory means nothing.
func servePlain(t *testing.T, in *rig.Install) *rig.Registry {
	t.Helper()
	registry := in.NewRegistry("--pprof")
	registry.Binary = rig.PlainBinary(t, rig.RegistryProgram)
	registry.Start()
	registry.AwaitReady()
	return registry
}

func TestCallersWithoutATokenPinLittleAndLockNobodyOut(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{TLS: true})
	registry := servePlain(t, in)
	subscribers := in.SubscribeAll()
	before := in.AwaitSubscribers(len(subscribers.All()))
	heap := registry.LiveHeap()

	health := healthv1.NewHealthClient(in.Dial(in.Address, ""))
	for i := range 300 {
		// Refusals are expected; what counts is the memory.
		if watch, err := health.Watch(t.Context(), &healthv1.HealthCheckRequest{Service: fmt.Sprint(i, strings.Repeat("x", 1e6))}); err == nil {
			_, _ = watch.Recv()
		}
	}
	grown := registry.LiveHeap() - heap
	t.Logf("300 health watches with 1 MB names pin %d KiB", grown>>10)
	assert.Less(t, grown, int64(16*mebibyte))

	goroutines := registry.Goroutines()
	for _, port := range []struct {
		address string
		count   int
	}{{registry.Address, 4000}, {registry.HTTPAddress, 1000}} {
		for range port.count {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", port.address)
			require.NoError(t, err)
			t.Cleanup(func() { _ = conn.Close() })
		}
	}
	in.Admin = in.AdminAt(in.Address)
	after := in.AwaitSubscribers(len(before))
	assert.Less(t, registry.Goroutines()-goroutines, int64(2500), "each open connection has one")
	for i := range after {
		assert.Equal(t, before[i].GetConnectedAt().AsTime(), after[i].GetConnectedAt().AsTime(), "no subscriber was cut off")
	}
}

func peakMemory(t *testing.T, registry *rig.Registry) (kib int64) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", registry.PID()))
	if os.IsNotExist(err) && os.Getenv("CI") == "" {
		t.Skip("this needs /proc")
	}
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kib)
	require.NoError(t, err)
	return kib
}

func TestBulkyNamespacesOfOthersCostLittleMemoryAtStart(t *testing.T) {
	cluster.SkipIfShort(t)
	r := dedicated(t, cluster.Options{NoControllers: true, NoAudit: true})
	in := r.Install(t, rig.Options{})
	registry := servePlain(t, in)
	empty := peakMemory(t, registry)
	registry.Kill()

	bulk := map[string]string{"bulk": strings.Repeat("x", 250<<10)}
	for i := range 72 * mebibyte / len(bulk["bulk"]) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("bulky-", i), Annotations: bulk}}
		_, err := r.Client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	registry.Restart()

	full := peakMemory(t, registry)
	t.Logf("peak memory went from %d to %d MiB", empty>>10, full>>10)
	assert.Less(t, (full-empty)>>10, int64(100))
}
