//go:build fission

package fission_test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

const (
	tenantLabel    = "fission.io/managed"
	readyCondition = "FissionReady"
	// testLabel marks the namespaces that these tests made.
	testLabel = "fission-test"
)

// tenant is the name of a namespace, whether or not it is onboarded.
type tenant string

// newTenant creates a namespace that is not onboarded yet.
func newTenant(t rig.T, prefix string) tenant {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-", Labels: map[string]string{testLabel: "true"}}}
	namespace, err := plane.Client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	rig.Must(t, err)
	return tenant(namespace.Name)
}

func (n tenant) apply(t rig.T, file string, replace ...string) {
	t.Helper()
	apply(t, string(n), file, replace...)
}

// label removes the label if the value is nil.
func (n tenant) label(t rig.T, key string, value *string) {
	t.Helper()
	labels, err := json.Marshal(map[string]*string{key: value})
	rig.Must(t, err)
	patch := fmt.Appendf(nil, `{"metadata": {"labels": %s}}`, labels)
	_, err = plane.Client.CoreV1().Namespaces().Patch(t.Context(), string(n), types.MergePatchType, patch, metav1.PatchOptions{})
	rig.Must(t, err)
}

func (n tenant) startOnboarding(t rig.T) { n.label(t, tenantLabel, new("true")) }

func (n tenant) onboard(t rig.T) {
	t.Helper()
	n.startOnboarding(t)
	n.awaitCondition(t, corev1.ConditionTrue)
}

func conditionOf(namespace *corev1.Namespace) corev1.NamespaceCondition {
	for _, condition := range namespace.Status.Conditions {
		if condition.Type == readyCondition {
			return condition
		}
	}
	return corev1.NamespaceCondition{}
}

// checkCondition takes an empty status for no condition.
func (n tenant) checkCondition(ctx context.Context, want corev1.ConditionStatus) error {
	namespace, err := plane.Client.CoreV1().Namespaces().Get(ctx, string(n), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if condition := conditionOf(namespace); condition.Status != want {
		return fmt.Errorf("it is %q: %s", condition.Status, condition.Message)
	}
	return nil
}

func (n tenant) awaitCondition(t rig.T, want corev1.ConditionStatus) {
	t.Helper()
	rig.Await(t, fmt.Sprintf("%s to be %q on %s", readyCondition, want, n), func() error { return n.checkCondition(t.Context(), want) })
}

// answer is what each function of the tenant returns, so that a call to another's would show.
func (n tenant) answer() string { return "hello from " + string(n) }

// writeSource writes a package for the program builder. It is large enough for the CLI to put it into storagesvc.
func (n tenant) writeSource(t rig.T) string {
	t.Helper()
	return writeArchive(t, "source", n.answer(), 300<<10)
}

// writeArchive writes a zip file with one file in it, and with padding that cannot be compressed.
func writeArchive(t rig.T, name, text string, paddingBytes int) string {
	t.Helper()
	padding := make([]byte, paddingBytes)
	_, _ = rand.Read(padding)
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for name, data := range map[string][]byte{name: []byte(text), "padding": padding} {
		file, err := archive.Create(name)
		rig.Must(t, err)
		_, err = file.Write(data)
		rig.Must(t, err)
	}
	rig.Must(t, archive.Close())
	path, err := plane.Group.WriteFile("source.zip", content.Bytes())
	rig.Must(t, err)
	return path
}

// build uploads a package and waits until it is built. It returns the ids of its source and its result in storagesvc.
func (n tenant) build(t rig.T, name string) []string {
	t.Helper()
	run(t, *fissionCLI, "package", "create", "--namespace", string(n), "--name", name, "--env", "main", "--sourcearchive", n.writeSource(t))
	var built struct {
		Spec   struct{ Source, Deployment struct{ URL string } }
		Status struct{ BuildStatus, BuildLog string }
	}
	rig.Await(t, fmt.Sprintf("the build of %s/%s", n, name), func() error {
		page, err := plane.Client.CoreV1().RESTClient().Get().AbsPath("/apis/fission.io/v1/namespaces", string(n), "packages", name).DoRaw(t.Context())
		if err := errors.Join(err, json.Unmarshal(page, &built)); err != nil {
			return err
		}
		if built.Status.BuildStatus != "succeeded" || built.Spec.Deployment.URL == "" {
			return fmt.Errorf("it is %q: %s", built.Status.BuildStatus, built.Status.BuildLog)
		}
		return nil
	})
	var ids []string
	for _, address := range []string{built.Spec.Source.URL, built.Spec.Deployment.URL} {
		parsed, err := url.Parse(address)
		rig.Must(t, err)
		ids = append(ids, parsed.Query().Get("id"))
	}
	return ids
}

func (n tenant) path(route string) string { return "/" + string(n) + "/" + route }

// addFunction also adds a route of the function's name. The executor is "poolmgr" or "newdeploy".
func (n tenant) addFunction(t rig.T, name, executor, pkg string) {
	t.Helper()
	n.apply(t, "function.yaml", "$FUNCTION", name, "$EXECUTOR", executor, "$PACKAGE", pkg)
	n.apply(t, "route.yaml", "$ROUTE", name, "$FUNCTION", name)
}

// awaitRoute waits until each router gives the tenant's answer.
func (n tenant) awaitRoute(t rig.T, route string) {
	t.Helper()
	for _, router := range componentPods(t, "router") {
		rig.Must(t, cluster.Poll(t.Context(), router.Name+" to answer "+n.path(route), func(ctx context.Context) error {
			body, err := toPod(plane.Client.CoreV1().RESTClient().Get(), fissionNamespace, router.Name, n.path(route)).DoRaw(ctx)
			if err == nil && string(body) != n.answer() {
				return fmt.Errorf("it answers %q", body)
			}
			return err
		}))
	}
}

// checkRolledOut also waits for a deleted newdeploy pod to end, since a router may still have a connection to one.
func (n tenant) checkRolledOut(ctx context.Context) error {
	deployments, err := plane.Client.AppsV1().Deployments(string(n)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, d := range deployments.Items {
		want, status := *d.Spec.Replicas, d.Status
		if status.ObservedGeneration < d.Generation || status.Replicas != want || status.UpdatedReplicas != want || status.AvailableReplicas != want {
			return fmt.Errorf("of the %d pods of %s, %d are updated and %d available", status.Replicas, d.Name, status.UpdatedReplicas, status.AvailableReplicas)
		}
	}
	pods, err := plane.Client.CoreV1().Pods(string(n)).List(ctx, metav1.ListOptions{LabelSelector: "executorType=newdeploy"})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp != nil {
			return fmt.Errorf("%s is being deleted", pod.Name)
		}
	}
	return nil
}

func (n tenant) checkNoPods(t rig.T) error {
	if pods := podsOf(t, string(n), ""); len(pods) > 0 {
		return fmt.Errorf("%s is left", pods[0].Name)
	}
	return nil
}

// storedArchives returns the ids in storagesvc, among the other words that the CLI prints.
func storedArchives(t rig.T) []string {
	t.Helper()
	return strings.Fields(run(t, *fissionCLI, "archive", "list"))
}
