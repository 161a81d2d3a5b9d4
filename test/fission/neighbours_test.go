//go:build fission

package fission_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// neighbour has a developer's rights in one namespace, and uses them against another tenant.
type neighbour struct {
	*scenario
	home, victim tenant
	client       dynamic.Interface
}

func newNeighbour(s *scenario, home, victim tenant) neighbour {
	home.apply(s, "neighbour.yaml")
	require.NoError(s, plane.AwaitRBAC(s.Context()))
	config, err := plane.ConfigFor(s.Context(), cluster.Account{Namespace: string(home), Name: "neighbour"})
	require.NoError(s, err)
	return neighbour{s, home, victim, dynamic.NewForConfigOrDie(config)}
}

// create takes a manifest in which $HOME and $VICTIM stand for the two namespaces.
func (n neighbour) create(manifest string) error {
	objects, err := cluster.Parse([]byte(strings.NewReplacer("$HOME", string(n.home), "$VICTIM", string(n.victim)).Replace(manifest)))
	require.NoError(n, err)
	resource, _ := meta.UnsafeGuessKindToResource(objects[0].GroupVersionKind())
	_, err = n.client.Resource(resource).Namespace(string(n.home)).Create(n.Context(), objects[0], metav1.CreateOptions{})
	return err
}

func trigger(name, spec string) string {
	return fmt.Sprintf("{apiVersion: fission.io/v1, kind: HTTPTrigger, metadata: {name: %s}, spec: {methods: [GET], functionref: {type: name, name: newdeploy}, %s}}", name, spec)
}

func containerFunction(metadata, pod string) string {
	return fmt.Sprintf(`{apiVersion: fission.io/v1, kind: Function, metadata: {name: try, %s}, spec: {
  environment: {name: main, namespace: $HOME}, package: {}, podspec: {%s},
  InvokeStrategy: {StrategyType: execution, ExecutionStrategy: {ExecutorType: container, MinScale: 0, MaxScale: 1}}}}`, metadata, pod)
}

// tenantAgainstTenant has the first resident try to reach the second, whose calls are checked as in every scenario.
func tenantAgainstTenant(s *scenario) {
	n := newNeighbour(s, residents[0].tenant, residents[1].tenant)
	const own, container = "relativeurl: /$HOME/try, ", "containers: [{name: try, image: none}]"
	ownRoutes := "keep it under /" + string(n.home) + "/"
	for manifest, advice := range map[string]string{
		trigger("try", "relativeurl: /$VICTIM/poolmgr, host: router.fission.svc"): ownRoutes,
		trigger("try", `relativeurl: "", prefix: /$VICTIM/pool`):                  ownRoutes,

		trigger("try", own+"createingress: true"): "remove it, and call the route through the router",
		trigger("try", own+"createingress: true, ingressconfig: {host: www.example.com, path: /, tls: any, annotations: {server-alias: any}}"): "remove it",
		trigger("try", own+"routeConfig: {provider: gateway, gateway: {parentRefs: [{name: any}]}}"):                                           "remove it",

		containerFunction("", "containers: [{name: try, image: none, ports: [{containerPort: 80, hostPort: 80}]}]"): "call the function through a route",
		containerFunction("", container+", securityContext: {seccompProfile: {type: Unconfined}}"):                  "use RuntimeDefault",
		containerFunction("", container+", priorityClassName: system-node-critical"):                                "name a class of the platform's",
		containerFunction("labels: {functionNamespace: $VICTIM}", container):                                        "use another key",
	} {
		assert.ErrorContains(s, n.create(manifest), advice, manifest)
	}
	assert.NoError(s, n.create(containerFunction("", "containers: [{name: try, image: none, ports: [{containerPort: 80}], securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}}]")))
	assert.NoError(s, n.client.Resource(cluster.FissionResource("Function")).Namespace(string(n.home)).Delete(s.Context(), "try", metav1.DeleteOptions{}))

	beforeOnboarding := newNeighbour(s, newTenant(s, "later"), n.victim)
	assert.ErrorContains(s, beforeOnboarding.create(trigger("try", "relativeurl: /$VICTIM/poolmgr")), "keep it under")

	n.deletesNoIngress()
	n.receivesNoCall()
	n.isKeptFromThePods()
}

// deletesNoIngress makes triggers that are named as the platform's Ingress, and as another trigger's.
func (n neighbour) deletesNoIngress() {
	platforms, others := "platform-"+rand.String(5), "other-"+rand.String(5)
	apply(n, fissionNamespace, "ingress.yaml", "$INGRESS", platforms)
	// Only a static namespace may ask for one by default.
	asking, err := cluster.Parse([]byte(trigger(others, "relativeurl: /"+others+", createingress: true")))
	require.NoError(n, err)
	require.NoError(n, plane.Apply(n.Context(), metav1.NamespaceDefault, asking))
	ingresses, uids := plane.Client.NetworkingV1().Ingresses(fissionNamespace), map[string]types.UID{}
	for _, name := range []string{platforms, others} {
		rig.Await(n, "the Ingress "+name, func() error {
			ingress, err := ingresses.Get(n.Context(), name, metav1.GetOptions{})
			uids[name] = ingress.UID
			return err
		})
	}

	for name, uid := range uids {
		require.NoError(n, n.create(trigger(name, "relativeurl: /$HOME/"+name)))
		// A router serves a route only after it has seen to the Ingress.
		n.home.awaitRoute(n, name)
		ingress, err := ingresses.Get(n.Context(), name, metav1.GetOptions{})
		require.NoError(n, err)
		assert.Equal(n, uid, ingress.UID)
	}

	kubectl(n, "delete", "httptrigger", others, "--namespace", metav1.NamespaceDefault)
	rig.Await(n, "the Ingress to go with its own trigger", func() error {
		if _, err := ingresses.Get(n.Context(), others, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(err, errors.New("it is still there"))
		}
		return nil
	})
}

// receivesNoCall labels a Service for the victim's functions. A call that reached its pod would get the wrong answer.
func (n neighbour) receivesNoCall() {
	for _, function := range executors {
		require.NoError(n, n.create(fmt.Sprintf(`{apiVersion: v1, kind: Service,
  metadata: {name: forged-%[1]s, labels: {functionNamespace: $VICTIM, functionName: %[1]s, fission.io/managed-by: fission}},
  spec: {selector: {executorType: newdeploy}, ports: [{port: 80, targetPort: 8888}]}}`, function)))
		rig.Await(n, "the Service's endpoints", func() error {
			found, err := plane.Client.DiscoveryV1().EndpointSlices(string(n.home)).List(n.Context(), metav1.ListOptions{LabelSelector: "functionName=" + function + ",functionNamespace=" + string(n.victim)})
			if err == nil && (len(found.Items) == 0 || len(found.Items[0].Endpoints) == 0) {
				err = errors.New("there are none")
			}
			return err
		})
	}
	for range 10 {
		awaitAnswers(n)
	}
}

// isKeptFromThePods checks the policies' selectors against the real pods, since a cluster may not enforce them.
func (n neighbour) isKeptFromThePods() {
	policies, err := plane.Client.NetworkingV1().NetworkPolicies(string(n.victim)).List(n.Context(), metav1.ListOptions{})
	require.NoError(n, err)
	matches := func(selector *metav1.LabelSelector, set labels.Set) bool {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		require.NoError(n, err)
		return selector == nil || parsed.Matches(set)
	}
	admits := func(to, from corev1.Pod) bool {
		namespace, err := plane.Client.CoreV1().Namespaces().Get(n.Context(), from.Namespace, metav1.GetOptions{})
		require.NoError(n, err)
		covering := slices.DeleteFunc(slices.Clone(policies.Items), func(p networkingv1.NetworkPolicy) bool { return !matches(&p.Spec.PodSelector, to.Labels) })
		return len(covering) == 0 || slices.ContainsFunc(covering, func(policy networkingv1.NetworkPolicy) bool {
			return slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
				return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool {
					inNamespace := from.Namespace == to.Namespace || peer.NamespaceSelector != nil
					return inNamespace && matches(peer.NamespaceSelector, namespace.Labels) && matches(peer.PodSelector, from.Labels)
				})
			})
		})
	}
	pods := podsOf(n, string(n.victim), "")
	require.GreaterOrEqual(n, len(pods), 4, "a pool, two functions and a builder")
	for _, pod := range pods {
		assert.False(n, admits(pod, podsOf(n, string(n.home), "")[0]), pod.Name)
		assert.True(n, admits(pod, pods[0]), pod.Name)
		for _, component := range []string{"router", "executor", "buildermgr"} {
			assert.True(n, admits(pod, componentPods(n, component)[0]), "%s to %s", component, pod.Name)
		}
	}
	n.Log("the NetworkPolicies' selectors were checked against the real pods; no connection was tried")
}
