package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

// portName is the Service's name for the API's port.
const portName = "grpc"

// ErrNoPod means that the install's Service has no pod behind it, ready or not.
var ErrNoPod = errors.New("none of its pods is running")

// pod is one endpoint of the install's Service.
type pod struct {
	name  string
	port  int32
	ready bool
}

// Dialer connects to an install's pods through the API server.
type Dialer struct {
	install *Install

	mu    sync.Mutex
	dials map[string]int
}

// Dialer returns a Dialer that has tried no pod yet.
func (i *Install) Dialer() *Dialer { return &Dialer{install: i, dials: map[string]int{}} }

// Dial connects to one pod. Each call prefers a pod that was dialled less often,
// so that a redial passes over one that died and is still listed.
func (d *Dialer) Dial(ctx context.Context) (net.Conn, error) {
	pods, err := d.install.pods(ctx)
	if err != nil {
		return nil, err
	}
	if len(pods) == 0 {
		return nil, ErrNoPod
	}
	// If none is ready, any pod can still say what it waits for.
	if slices.ContainsFunc(pods, func(p pod) bool { return p.ready }) {
		pods = slices.DeleteFunc(pods, func(p pod) bool { return !p.ready })
	}
	d.mu.Lock()
	chosen := slices.MinFunc(pods, func(a, b pod) int { return cmp.Compare(d.dials[a.name], d.dials[b.name]) })
	d.dials[chosen.name]++
	d.mu.Unlock()
	return d.install.forward(ctx, chosen)
}

// pods reads EndpointSlices, since the right to list Pods would show the spec
// of every pod in the namespace.
func (i *Install) pods(ctx context.Context) ([]pod, error) {
	list, err := i.cluster.Client.DiscoveryV1().EndpointSlices(i.Namespace).
		List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + i.Name})
	if err != nil {
		needed := kube.Permission{Verb: "list", Group: discoveryv1.GroupName, Resource: "endpointslices"}
		return nil, i.cluster.Explain(ctx, err, needed, Viewer.grant(i.Name, i.Namespace))
	}
	var pods []pod
	for _, slice := range list.Items {
		at := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == portName && p.Port != nil })
		if at < 0 {
			continue
		}
		for _, endpoint := range slice.Endpoints {
			if endpoint.TargetRef != nil && !ptr.Deref(endpoint.Conditions.Terminating, false) {
				pods = append(pods, pod{name: endpoint.TargetRef.Name, port: *slice.Ports[at].Port, ready: ptr.Deref(endpoint.Conditions.Ready, true)})
			}
		}
	}
	return pods, nil
}

// PodReady reports whether a pod has the condition Ready.
func PodReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
