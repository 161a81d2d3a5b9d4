//go:build fission

package fission_test

import (
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// registryRestart kills all replicas at once, and then replaces them one by one.
func registryRestart(s *scenario) {
	replicas := podsOf(s, fissionNamespace, "app.kubernetes.io/instance=nsregistry")
	require.NotEmpty(s, replicas)
	restartContainer(s, replicas[0].Spec.Containers[0].Name, replicas...)
	awaitCaughtUp(s)

	kubectl(s, "rollout", "restart", "--namespace", fissionNamespace, "deployment/nsregistry")
	awaitRollout(s, "nsregistry")
}

// sidecarRestart spares the second router, since a pod is unready while its sidecar restarts.
func sidecarRestart(s *scenario) {
	pods := podsOf(s, fissionNamespace, "svc in (buildermgr, executor, kubewatcher, storagesvc, timer)")
	require.Len(s, pods, 5)
	restartContainer(s, sidecarName, append(pods, componentPods(s, "router")[0])...)
}

func sidecarRestartWith(fault protocol.Fault) func(*scenario) {
	return func(s *scenario) { s.during(fault, func() { sidecarRestart(s) }) }
}

// replaceExecutor returns once the sidecar of the new pod runs.
func replaceExecutor(s *scenario) {
	old := componentPods(s, "executor")[0]
	// If the scenario gives up waiting, the executor counts as down until its end.
	s.executorDown.from = callerRecord(s).Now
	s.executorDown.to = s.executorDown.from.Add(time.Hour)
	kubectl(s, "rollout", "restart", "--namespace", fissionNamespace, "deployment/executor")
	rig.Await(s, "a new executor's sidecar to run", func() error {
		if !slices.ContainsFunc(componentPods(s, "executor"), func(pod corev1.Pod) bool {
			return pod.UID != old.UID && containerStatus(pod, sidecarName).State.Running != nil
		}) {
			return errors.New("none does")
		}
		return nil
	})
}

// awaitExecutor also waits for the end of any rollout that the new executor began.
func awaitExecutor(s *scenario) {
	awaitReadyPods(s, fissionNamespace)
	for _, r := range residents {
		rig.Await(s, "the rollouts in "+string(r.tenant), func() error { return r.checkRolledOut(s.Context()) })
	}
	awaitAnswers(s)
	s.executorDown.to = callerRecord(s).Now
}

func executorRestart(s *scenario) {
	replaceExecutor(s)
	awaitExecutor(s)
}

func executorRestartWith(fault protocol.Fault) func(*scenario) {
	return func(s *scenario) {
		s.during(fault, func() { replaceExecutor(s) })
		awaitExecutor(s)
	}
}

// during gives the first resident a fault, from before a restart until a while after it.
// That is long enough for the component to send its requests, and to wait out a slow one.
func (s *scenario) during(fault protocol.Fault, restart func()) {
	fault.Namespace = string(residents[0].tenant)
	startFault(s, fault)
	restart()
	time.Sleep(10*time.Second + fault.Delay)
	s.Logf("%d requests met the fault", faultedRequests(s))
	endFault(s)
}

func apiServerRestart(s *scenario) {
	// A new API server cannot resume kubewatcher's watch, and kubewatcher then reports every object as new.
	s.allowedReplays = 1

	// This watch sends nothing, and ends with the API server.
	connection, err := plane.Client.CoreV1().Namespaces().Watch(s.Context(), metav1.ListOptions{FieldSelector: "metadata.name=no-such-namespace"})
	require.NoError(s, err)
	defer connection.Stop()
	killAPIServer(s)
	awaitEnd(s, connection)
	rig.Await(s, "the API server to be ready", func() error {
		return plane.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(s.Context()).Error()
	})
	// This event may be one of those reported anew. The one of awaitCaughtUp then follows them all.
	sendEvents(s)
}

func killAPIServer(s *scenario) {
	if *nodeFolder != "" {
		run(s, "../../hack/node/node.sh", "restart-api", *nodeFolder)
		return
	}
	pods := podsOf(s, metav1.NamespaceSystem, "component=kube-apiserver")
	require.NotEmpty(s, pods, "the API server must run as a pod, as it does in kind")
	kill(s, "kube-apiserver", pods...)
}

func awaitEnd(s *scenario, connection watch.Interface) {
	select {
	case <-connection.ResultChan():
	case <-time.After(cluster.Patience):
		s.Fatal("the API server was not killed")
	}
}
