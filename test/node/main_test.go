//go:build node

// Package node_test installs a release, as `make dist` builds it, on a cluster
// that runs pods. hack/test-node.sh provides both.
package node_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

var (
	kubeconfig = flag.String("cluster", "", "the administrator's kubeconfig of a disposable cluster that has the images")
	dist       = flag.String("dist", "", "the folder that hack/dist.sh filled")
	version    = flag.String("version", "", "the version of that release, and of the image test-programs")
)

var (
	// plane acts as the administrator. It has no processes of ours to stop or start.
	plane *cluster.Cluster
	// binary is nsregistry from the release's archive, beside its kubectl plugin's names.
	binary string
	// stock is the chart under its default names, with a sidecar in a stand-in
	// for each required component. Tests share it.
	stock *install
)

const stockValues = `
fission: {version: "1.27"}
removal: {grace: 1s, revokeDelay: 1s}
`

func TestMain(m *testing.M) {
	flag.Parse()
	rig.Main(func(t rig.T) {
		if *kubeconfig == "" || *dist == "" || *version == "" {
			t.Fatalf("run these tests with `make test-node`")
		}
		connect(t)
		t.Cleanup(func() { describeIfFailed(t) })
		unpack(t)
		defineFissionKinds(t)

		stock = &install{name: "nsregistry", namespace: "fission", label: "fission.io/managed", condition: "FissionReady"}
		rig.Must(t, plane.EnsureNamespace(t.Context(), stock.namespace))
		master := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "fission-internal-auth"}, StringData: map[string]string{"secret": strings.Repeat("x", 32)}}
		_, err := plane.Client.CoreV1().Secrets(stock.namespace).Create(t.Context(), master, metav1.CreateOptions{})
		rig.Must(t, err)
		// Fission's chart makes these too, and doctor looks for them.
		for _, name := range []string{"fission-kubewatcher", "fission-timer"} {
			_, err := plane.Client.CoreV1().ServiceAccounts(stock.namespace).Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
			rig.Must(t, err)
		}
		stock.helmUpgrade(t, stockValues)
		stock.deploy(t, "[/standin, environments]", "buildermgr")
		stock.deploy(t, "[/standin, functions]", "executor", "router")

		if m.Run() != 0 {
			t.Errorf("a test failed")
		}
	})
}

func connect(t rig.T) {
	var err error
	plane, err = cluster.Connect(*kubeconfig)
	rig.Must(t, err)
	t.Cleanup(plane.Group.Close)
	rig.Must(t, plane.CheckNoFission(t.Context()))
}

func unpack(t rig.T) {
	name := fmt.Sprintf("nsregistry_%s_%s_%s", *version, runtime.GOOS, runtime.GOARCH)
	mustRun(t, "tar", "-C", plane.Group.Dir, "-xzf", filepath.Join(*dist, name+".tar.gz"))
	binary = filepath.Join(plane.Group.Dir, name, "nsregistry")
}

func defineFissionKinds(t rig.T) {
	apply(t, "", "fissiontenant.yaml")
	rig.Must(t, plane.InstallFissionKinds(t.Context()))
}

// mustRun returns what a program prints. It has the cluster's kubeconfig and no other setting.
func mustRun(t rig.T, program string, args ...string) string {
	t.Helper()
	result := rig.Run(t, proc.Command{Path: program, Args: args, Env: []string{"KUBECONFIG=" + *kubeconfig}})
	if result.Code != 0 {
		t.Fatalf("%s %q exited with %d:\n%s%s", filepath.Base(program), args, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// apply applies a file of testdata, after replacing pairs of old and new text.
func apply(t rig.T, namespace, file string, replace ...string) {
	t.Helper()
	manifest, err := os.ReadFile(filepath.Join("testdata", file))
	rig.Must(t, err)
	replacer := strings.NewReplacer(append(replace, "$IMAGE", "test-programs:"+*version)...)
	objects, err := cluster.Parse([]byte(replacer.Replace(string(manifest))))
	rig.Must(t, err)
	rig.Must(t, plane.Apply(t.Context(), namespace, objects))
}

// describeIfFailed prints the cluster's warnings and logs, since the node ends with the tests.
func describeIfFailed(t rig.T) {
	if !t.Failed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cluster.Patience)
	defer cancel()
	core := plane.Client.CoreV1()
	if events, err := core.Events("").List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"}); err == nil {
		for _, e := range events.Items {
			t.Logf("warning of %s %s/%s: %s", e.InvolvedObject.Kind, e.Namespace, e.InvolvedObject.Name, e.Message)
		}
	}
	pods, err := core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.namespace!=kube-system"})
	rig.Must(t, err)
	for _, pod := range pods.Items {
		for _, status := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
			log, _ := core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: status.Name, TailLines: new(int64(15))}).DoRaw(ctx)
			t.Logf("--- %s/%s, container %s: ready %t, %d restarts\n%s", pod.Namespace, pod.Name, status.Name, status.Ready, status.RestartCount, log)
		}
	}
}
