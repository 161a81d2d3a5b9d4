package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const (
	// retiring is a label's value that no selector matches.
	retiring = "retiring"
	// drainDelay is the time that kube-proxy and load balancers get to stop sending calls to a pod.
	drainDelay = 5 * time.Second
)

// retireRouters replaces, one by one, the routers among old that have no preStop. A rollout would
// lose calls, since such a router closes its port while it is still in its Services.
//
// A router first leaves its ReplicaSet and serves on, so that a successor starts beside it. Once that
// is ready, the router leaves its Services, and only then stops. Its labels say how far it has come.
func (m *Mover) retireRouters(old []corev1.Pod) *step {
	routers, found := m.components.RunningAs(fission.Account(fission.Router))
	if !found {
		return nil
	}
	isRouter := func(pod corev1.Pod) bool {
		d, _ := m.components.DeploymentOf(pod)
		return d == routers && !isRetiring(pod)
	}
	var (
		leaving []object
		ready   int32
	)
	for _, pod := range m.components.Pods {
		if isRetiring(pod) {
			leaving = append(leaving, podObject(pod))
		} else if isRouter(pod) && remote.PodReady(pod) {
			ready++
		}
	}
	abrupt := slices.DeleteFunc(slices.Clone(old), func(pod corev1.Pod) bool { return !isRouter(pod) || hasPreStop(pod) })

	switch {
	case len(leaving)+len(abrupt) == 0:
		return nil
	case routers.Updating(), len(leaving) > 0 && ready < ptr.Deref(routers.Spec.Replicas, 1):
		return &step{text: "Wait for the routers to be ready"}
	case len(leaving) > 0:
		return forEach("Take an old router out of its Services, and stop it", leaving, m.drain)
	default:
		// The step does not name the pod, so it counts as repeated if the successors are no better.
		return forEach(fmt.Sprintf("Start a new router beside an old one (%d to go)", len(abrupt)), []deployed.Deployment{routers},
			func(ctx context.Context, d deployed.Deployment) error { return m.detach(ctx, podObject(abrupt[0]), d) })
	}
}

// detach takes a pod from its ReplicaSet. The Deployment becomes its owner, so that it does not outlive an uninstall.
func (m *Mover) detach(ctx context.Context, pod object, d deployed.Deployment) error {
	return m.patch(ctx, pod, metadataPatch{
		Labels:          map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: retiring},
		OwnerReferences: &[]metav1.OwnerReference{{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment", Name: d.Name, UID: d.UID}},
	})
}

func (m *Mover) drain(ctx context.Context, pod object) error {
	if err := m.patch(ctx, pod, metadataPatch{Labels: map[string]string{fission.LabelComponent: retiring}}); err != nil {
		return err
	}
	if err := pause(ctx, drainDelay); err != nil {
		return err
	}
	return m.delete(ctx, pod)
}

func isRetiring(pod corev1.Pod) bool {
	return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == retiring
}

func hasPreStop(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Lifecycle != nil && c.Lifecycle.PreStop != nil })
}

func podObject(pod corev1.Pod) object {
	return object{corev1.SchemeGroupVersion.WithResource("pods"), pod.ObjectMeta}
}
