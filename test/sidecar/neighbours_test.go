package sidecar

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func parse(t *testing.T, format string, args ...any) cluster.Objects {
	t.Helper()
	objects, err := cluster.Parse(fmt.Appendf(nil, format, args...))
	require.NoError(t, err)
	return objects
}

func TestTheRouterSeesNoEndpointSliceThatSpeaksForAnotherNamespace(t *testing.T) {
	in := install(t, "router", "staticNamespaces: [$NAME-static, default]", "functionNamespace: $NAME-pods")
	a, pods := in.Tenant("a"), in.Unlabelled("pods")
	in.Serve()
	sidecar := in.StartSidecar("router")
	start(t, sidecar, "router")
	in.AwaitActive(a, "default")
	put := func(namespace, name, speaksFor string) {
		slice := parse(t, "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %s, labels: {test: %s, functionNamespace: %s}}, addressType: IPv4}", name, in.Name, speaksFor)
		require.NoError(t, shared.Apply(t.Context(), namespace, slice))
	}
	put(a, "own", a)
	put(a, "forged", in.Static)
	put(a, "forged-default", "default")
	put(pods, "moved", "default")

	slices, ours := kubernetes.NewForConfigOrDie(sidecar.Config()).DiscoveryV1().EndpointSlices(""), metav1.ListOptions{LabelSelector: "test=" + in.Name}
	listed, err := slices.List(t.Context(), ours)
	require.NoError(t, err)
	var names []string
	for _, slice := range listed.Items {
		names = append(names, slice.Name)
	}
	assert.ElementsMatch(t, []string{"own", "moved"}, names)

	ours.ResourceVersion = listed.ResourceVersion
	events, err := slices.Watch(t.Context(), ours)
	require.NoError(t, err)
	defer events.Stop()
	put(a, "forged-later", in.Static)
	put(a, "own", in.Static)
	event := <-events.ResultChan()
	require.Equal(t, watch.Deleted, event.Type)
	deleted, _ := event.Object.(*discoveryv1.EndpointSlice)
	assert.Equal(t, "own "+a, deleted.Name+" "+deleted.Labels[fission.LabelFunctionNamespace], "with the labels that the router knew")
}

func TestATriggerChangesAndDeletesOnlyItsOwnIngressOrHTTPRoute(t *testing.T) {
	in, sidecar, _ := running(t, "router")
	// Fission's chart gives the router these rights.
	require.NoError(t, shared.Apply(t.Context(), in.FissionNamespace, parse(t, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: routes}, rules: [{apiGroups: ["*"], resources: [ingresses, httproutes], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: routes}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: routes},
  subjects: [{kind: ServiceAccount, name: fission-router, namespace: %s}]}`, in.FissionNamespace)))
	require.NoError(t, shared.AwaitRBAC(t.Context()))
	owner, rival := in.Marker(), in.Marker()
	admin, router := dynamic.NewForConfigOrDie(shared.Config), dynamic.NewForConfigOrDie(sidecar.Config())

	for provider, route := range map[fission.RouteProvider]struct{ apiVersion, kind, spec string }{
		fission.IngressProvider: {"networking.k8s.io/v1", "Ingress", "{rules: [{http: {paths: [{path: %s, pathType: Prefix, backend: {service: {name: router, port: {number: 80}}}}]}}]}"},
		fission.GatewayProvider: {"gateway.networking.k8s.io/v1", "HTTPRoute", "{rules: [{matches: [{path: {value: %s}}]}]}"},
	} {
		resource := map[string]schema.GroupVersionResource{"Ingress": fission.Ingresses, "HTTPRoute": fission.HTTPRoutes}[route.kind]
		stored, through := admin.Resource(resource).Namespace(in.FissionNamespace), router.Resource(resource).Namespace(in.FissionNamespace)
		name, labels := string(provider), fmt.Sprintf("{triggerName: %s, triggerNamespace: %s}", provider, owner)
		object := func(labels, path string) *unstructured.Unstructured {
			return parse(t, "{apiVersion: %s, kind: %s, metadata: {name: %s, labels: %s}, spec: "+route.spec+"}", route.apiVersion, route.kind, name, labels, path)[0]
		}
		put := func(labels string) {
			require.NoError(t, shared.Apply(t.Context(), in.FissionNamespace, cluster.Objects{object(labels, "/first")}))
		}
		ask := func(tenant string) {
			trigger := parse(t, "{apiVersion: fission.io/v1, kind: HTTPTrigger, metadata: {name: %s}, spec: {routeConfig: {provider: %[1]s, path: /%s/}}}", name, tenant)
			require.NoError(t, shared.Apply(t.Context(), tenant, trigger))
		}
		updateFor := func(tenant string) error {
			have, err := stored.Get(t.Context(), name, metav1.GetOptions{})
			require.NoError(t, err)
			have.Object["spec"] = object("{}", "/"+tenant+"/").Object["spec"]
			_, err = through.Update(t.Context(), have, metav1.UpdateOptions{})
			return err
		}
		survivesDeletion := func() bool {
			_ = through.Delete(t.Context(), name, metav1.DeleteOptions{})
			_, err := stored.Get(t.Context(), name, metav1.GetOptions{})
			return err == nil
		}

		put("{}")
		ask(rival)
		assert.ErrorContains(t, updateFor(rival), "belongs to the platform")
		assert.True(t, survivesDeletion(), "the platform's own")

		put(labels)
		ask(owner)
		assert.ErrorContains(t, updateFor(rival), "a trigger in another namespace")
		assert.NoError(t, updateFor(owner))
		assert.True(t, survivesDeletion(), "while its trigger asks for it")

		require.NoError(t, admin.Resource(fission.HTTPTriggers).Namespace(owner).Delete(t.Context(), name, metav1.DeleteOptions{}))
		assert.True(t, apierrors.IsConflict(updateFor(rival)), "what was left behind makes room")
		put(labels)
		assert.False(t, survivesDeletion())
	}
}
