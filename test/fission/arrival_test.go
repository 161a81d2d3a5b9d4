//go:build fission

package fission_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// tenantsComeAndGo has one tenant leave by its label, with a function running, and another by deletion.
func tenantsComeAndGo(s *scenario) {
	unlabelled, deleted := newTenant(s, "unlabelled"), newTenantWithRoute(s, "deleted")
	deleted.onboard(s)
	kubectl(s, "delete", "namespace", string(deleted), "--wait=false")

	unlabelled.onboard(s)
	unlabelled.apply(s, "environment.yaml")
	unlabelled.build(s, "hello")
	unlabelled.addFunction(s, "poolmgr", "poolmgr", "hello")
	unlabelled.awaitRoute(s, "poolmgr")

	unlabelled.label(s, tenantLabel, nil)
	unlabelled.awaitCondition(s, "")
	rig.Await(s, "the pods of "+string(unlabelled)+" to go", func() error { return unlabelled.checkNoPods(s) })
	kubectl(s, "wait", "--for=delete", "namespace/"+string(deleted), "--timeout", cluster.Patience.String())
}

// newTenantWithRoute has the route "hello", whose function has no environment and so costs no pod.
func newTenantWithRoute(t rig.T, prefix string) tenant {
	t.Helper()
	n := newTenant(t, prefix)
	n.addFunction(t, "hello", "poolmgr", "none")
	return n
}

func hangingNewcomer(s *scenario) { arriveBesideHanging(s, "") }

// hangingNewcomerInFission spares the sidecar's own requests. The tenant then reaches
// Fission, where one event handler lists in each new tenant in turn.
func hangingNewcomerInFission(s *scenario) { arriveBesideHanging(s, "fission-bundle") }

func arriveBesideHanging(s *scenario, client string) {
	const hang, limit = 40 * time.Second, 10 * time.Second
	hanging := newTenantWithRoute(s, "hanging")
	startFault(s, protocol.Fault{Namespace: string(hanging), Client: client, Delay: hang})
	hanging.startOnboarding(s)
	rig.Await(s, "a request for "+string(hanging)+" to hang", func() error {
		// Sidecars that need no request of their own for it make it ready instead.
		if faultedRequests(s) == 0 && hanging.checkCondition(s.Context(), corev1.ConditionTrue) != nil {
			return errors.New("none has come")
		}
		return nil
	})

	// Some components come to the hanging tenant later than others, so healthy ones keep arriving for a while.
	for end := time.Now().Add(5 * time.Second); time.Now().Before(end); time.Sleep(time.Second) {
		healthy, start := newTenantWithRoute(s, "healthy"), time.Now()
		healthy.onboard(s)
		if took := time.Since(start); took > limit {
			s.harms = append(s.harms, harm{"newcomer delayed", fmt.Sprintf("%s took %.1f s", healthy, took.Seconds())})
		}
	}
	s.Logf("%d requests met the fault", faultedRequests(s))
	endFault(s)
	hanging.awaitCondition(s, corev1.ConditionTrue)
}

// routeWhenReady calls each router the moment that a tenant turns ready, for 100 calls in all.
func routeWhenReady(s *scenario) {
	const calls, together = 100, 5
	routers := componentPods(s, "router")
	require.NotEmpty(s, routers)
	var tenants []tenant
	for len(tenants)*len(routers) < calls {
		tenants = append(tenants, newTenantWithRoute(s, "routed"))
	}

	err := postToRoute(s.Context(), routers[0], tenants[0])
	require.True(s, apierrors.IsNotFound(err), "the route of a namespace that is no tenant must give 404, but got: %v", err)

	var mu sync.Mutex
	var pending sync.WaitGroup
	defer pending.Wait()
	for group := range slices.Chunk(tenants, together) {
		onboardAndThen(s, group, func(n tenant) {
			for _, router := range routers {
				pending.Go(func() {
					if err := postToRoute(s.Context(), router, n); !apierrors.IsMethodNotSupported(err) {
						mu.Lock()
						defer mu.Unlock()
						s.harms = append(s.harms, harm{"no route when ready", fmt.Sprintf("%s at %s: %s: %v", n, router.Name, apierrors.ReasonForError(err), err)})
					}
				})
			}
		})
	}
}

// onboardAndThen calls ready once for each tenant, as soon as a watch shows its condition.
func onboardAndThen(s *scenario, tenants []tenant, ready func(tenant)) {
	ctx, cancel := context.WithTimeout(s.Context(), cluster.Patience)
	defer cancel()
	namespaces, err := plane.Client.CoreV1().Namespaces().Watch(ctx, metav1.ListOptions{LabelSelector: tenantLabel})
	require.NoError(s, err)
	defer namespaces.Stop()
	waiting := map[tenant]bool{}
	for _, n := range tenants {
		waiting[n] = true
		n.startOnboarding(s)
	}
	for len(waiting) > 0 {
		event := <-namespaces.ResultChan()
		namespace, ok := event.Object.(*corev1.Namespace)
		require.True(s, ok, "the watch ended while these were not ready: %v", waiting)
		if n := tenant(namespace.Name); waiting[n] && conditionOf(namespace).Status == corev1.ConditionTrue {
			delete(waiting, n)
			ready(n)
		}
	}
}

// postToRoute uses a method that the route does not allow. A router that has the
// route and its function answers 405, for which the function needs no pod.
func postToRoute(ctx context.Context, router corev1.Pod, n tenant) error {
	request := toPod(plane.Client.CoreV1().RESTClient().Post(), fissionNamespace, router.Name, n.path("hello"))
	return request.Timeout(cluster.Patience).Do(ctx).Error()
}
