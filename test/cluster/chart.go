package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Chart says how to render deploy/helm/nsregistry.
type Chart struct {
	// Release defaults to "nsregistry" and Namespace to "fission".
	Release, Namespace string
	// Values are YAML documents, of which a later one overrides an earlier one.
	Values []string
	// Checkout is the source tree whose chart is used, if not this one.
	Checkout string
	// Defaults leaves out plainValues.
	Defaults bool
	// Kubeconfig, if set, lets the chart look up what that cluster has, as in a real upgrade.
	Kubeconfig string
}

// plainValues give the least that a tenant can have, so that a test turns on only what it is about.
const plainValues = `
fission: {version: "1.22"}
injection: {enabled: false}
components: {kubewatcher: {enabled: false}, timer: {enabled: false}}
tenantIsolation: {functions: false}
`

func (c Chart) namespace() string { return cmp.Or(c.Namespace, "fission") }

// Objects are the documents of a manifest.
type Objects []*unstructured.Unstructured

// Get copies the object of a kind and name into a typed one. An empty name
// takes the first of the kind.
func (objects Objects) Get(kind, name string, into runtime.Object) error {
	for _, object := range objects {
		if object.GetKind() == kind && (name == "" || object.GetName() == name) {
			return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
		}
	}
	return fmt.Errorf("the manifest has no %s %q", kind, name)
}

// Parse reads a YAML manifest.
func Parse(manifest []byte) (Objects, error) {
	var objects Objects
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
}

// Render runs helm template.
func Render(ctx context.Context, chart Chart) (Objects, error) {
	helm, err := Tool("helm")
	if err != nil {
		return nil, err
	}
	root, err := Root()
	if err != nil {
		return nil, err
	}
	files, err := proc.NewGroup()
	if err != nil {
		return nil, err
	}
	defer files.Close()
	args := []string{
		"template", cmp.Or(chart.Release, "nsregistry"), filepath.Join(cmp.Or(chart.Checkout, root), "deploy", "helm", "nsregistry"),
		"--namespace", chart.namespace(), "--skip-tests",
	}
	if chart.Kubeconfig != "" {
		args = append(args, "--dry-run=server", "--take-ownership", "--kubeconfig", chart.Kubeconfig)
	}
	if chart.Checkout == "" && !chart.Defaults {
		chart.Values = append([]string{plainValues}, chart.Values...)
	}
	for _, values := range chart.Values {
		path, err := files.WriteFile("values.yaml", []byte(values))
		if err != nil {
			return nil, err
		}
		args = append(args, "--values", path)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, helm, args...)
	cmd.Env, cmd.Stderr = append(proc.Environ(), "KUBECACHEDIR="+files.Dir), &stderr
	manifest, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm template: %w: %s", err, stderr.String())
	}
	return Parse(manifest)
}

// Install applies what the chart renders, and waits until its RBAC and its
// admission policy are in force. No pod runs.
func (c *Cluster) Install(ctx context.Context, chart Chart) (Objects, error) {
	// Compiling the tenant guard is slow, so a test that needs it asks for it.
	if chart.Checkout == "" && !chart.Defaults {
		chart.Values = append([]string{`tenantGuard: {mode: "off"}`}, chart.Values...)
	}
	objects, err := Render(ctx, chart)
	if err != nil {
		return nil, err
	}
	if err := c.Apply(ctx, chart.namespace(), objects); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == "ValidatingAdmissionPolicy" }) {
		if err := c.AwaitAdmission(ctx); err != nil {
			return nil, err
		}
	}
	return objects, c.AwaitRBAC(ctx)
}

// Apply applies objects as the administrator, and creates their namespaces.
// Those that need a namespace and name none go into the given one.
func (c *Cluster) Apply(ctx context.Context, namespace string, objects Objects) error {
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	groups, err := restmapper.GetAPIGroupResources(c.Client.Discovery())
	if err != nil {
		return err
	}
	mapper := restmapper.NewDiscoveryRESTMapper(groups)
	for _, object := range objects {
		kind := object.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		var home string
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			home = cmp.Or(object.GetNamespace(), namespace)
			if err := c.EnsureNamespace(ctx, home); err != nil {
				return err
			}
		}
		options := metav1.ApplyOptions{FieldManager: "test", Force: true}
		if _, err := client.Resource(mapping.Resource).Namespace(home).Apply(ctx, object.GetName(), object, options); err != nil {
			return fmt.Errorf("apply %s %s: %w", kind.Kind, object.GetName(), err)
		}
	}
	return nil
}
