// Package guard_test runs the tenant guard's policies and `nsregistry audit` over
// the same cases, on a real API server.
package guard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/audit"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

var plane *rig.Rig

func TestMain(m *testing.M) {
	var err error
	if plane, err = rig.Start(context.Background(), cluster.Options{NoControllers: true, NoAudit: true}); err == nil {
		defer plane.Stop()
		err = plane.InstallFissionKinds(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1) //nolint:gocritic // The cluster's processes end with this one.
	}
	m.Run()
}

// withMetadata follows a spec, and comes before further fields of the object's metadata.
const withMetadata = " and "

// object returns a Fission object with a new name. In spec, $NS stands for the namespace.
func object(t *testing.T, namespace, kind, spec string) *unstructured.Unstructured {
	t.Helper()
	spec, metadata, _ := strings.Cut(spec, withMetadata)
	manifest := fmt.Sprintf("{apiVersion: fission.io/v1, kind: %s, metadata: {namespace: %s, name: o-%s, %s}, spec: %s}", kind, namespace, rand.String(8), metadata, spec)
	parsed := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "$NS", namespace)), parsed), manifest)
	return parsed
}

// writer writes Fission's objects, and keeps the warnings of its last write.
type writer struct {
	t        *testing.T
	client   dynamic.Interface
	warnings []string
}

func newWriter(t *testing.T) *writer {
	t.Helper()
	w := &writer{t: t}
	config := rest.CopyConfig(plane.Config)
	config.WarningHandlerWithContext = w
	w.client = dynamic.NewForConfigOrDie(config)
	return w
}

func (w *writer) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	// The text starts with the names of the policy and its binding.
	_, message, _ := strings.Cut(text, "': ")
	w.warnings = append(w.warnings, message)
}

func (w *writer) resource(o *unstructured.Unstructured) dynamic.ResourceInterface {
	w.warnings = nil
	return w.client.Resource(cluster.FissionResource(o.GetKind())).Namespace(o.GetNamespace())
}

func (w *writer) create(o *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.resource(o).Create(w.t.Context(), o, metav1.CreateOptions{})
}

func (w *writer) update(o *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.resource(o).Update(w.t.Context(), o, metav1.UpdateOptions{})
}

func runAudit(t *testing.T, in *rig.Install, flags ...string) rig.Result {
	t.Helper()
	args := slices.Concat([]string{"audit", "--kubeconfig=" + plane.Kubeconfig, "--name=" + in.Name}, flags)
	return rig.Run(t, proc.Command{Path: rig.Binary(t, rig.RegistryProgram), Args: args})
}

// findings returns those of one check in one namespace.
func findings(t *testing.T, in *rig.Install, check audit.Check, namespace string, flags ...string) []audit.Finding {
	t.Helper()
	result := runAudit(t, in, append(flags, "-o=json")...)
	var report audit.Report
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
	require.Equal(t, min(len(report.Findings), 1), result.Code)
	return slices.DeleteFunc(report.Findings, func(f audit.Finding) bool { return f.Check != check || f.Namespace != namespace })
}
