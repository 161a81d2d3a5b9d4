package provision_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// installed installs the chart under a new name, which replaces $NAME in the values.
func installed(t *testing.T, values string) setup {
	t.Helper()
	return setup{install: fmt.Sprintf("install-%d", namespaces.Add(1))}.upgraded(t, values)
}

// upgraded gives the install the rights, the admission policy and the config of other values.
func (s setup) upgraded(t *testing.T, values string) setup {
	t.Helper()
	objects, err := admin.Install(t.Context(), cluster.Chart{Release: s.install, Values: []string{strings.ReplaceAll(values, "$NAME", s.install)}})
	require.NoError(t, err)
	var file corev1.ConfigMap
	require.NoError(t, objects.Get("ConfigMap", s.install, &file))
	s.file = file.Data["config.yaml"]
	return s
}

// tenant is a namespace with real labels, which the admission policy reads.
type tenant struct {
	name   string
	labels map[string]string
}

func newTenant(t *testing.T, labels map[string]string) *tenant {
	t.Helper()
	created := &tenant{name: newNamespace(t), labels: labelled()}
	created.label(t, labels)
	return created
}

func (n *tenant) label(t *testing.T, labels map[string]string) {
	t.Helper()
	maps.Copy(n.labels, labels)
	for key, value := range n.labels {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, key, value)
		_, err := admin.Client.CoreV1().Namespaces().Patch(t.Context(), n.name, types.MergePatchType, patch, metav1.PatchOptions{})
		require.NoError(t, err)
	}
}

// serve provisions until both parts succeed, as the state machine would, and returns the objects written.
func (r *running) serve(n *tenant) (written []string) {
	r.t.Helper()
	require.NoError(r.t, cluster.Poll(r.t.Context(), "provisioning of "+n.name, func(context.Context) error {
		result := r.attemptWith(n.name, n.labels)
		written = append(written, result.Written...)
		return errors.Join(result.AccessErr, result.ProfileErr)
	}))
	return written
}

// requireQuiet checks that provisioning succeeds without a write.
func (r *running) requireQuiet(n *tenant) {
	r.t.Helper()
	r.wire.takeWrites()
	result := r.attemptWith(n.name, n.labels)
	require.NoError(r.t, errors.Join(result.AccessErr, result.ProfileErr))
	require.Empty(r.t, r.wire.takeWrites())
}

func requireFailure(t *testing.T, err error, code lifecycle.Code) *lifecycle.Failure {
	t.Helper()
	var failure *lifecycle.Failure
	require.ErrorAs(t, err, &failure)
	require.Equal(t, code, failure.Code, err.Error())
	return failure
}

func (r *running) deletionsLogged() (objects []string) {
	for _, entry := range r.logs.FilterMessage("deleted").All() {
		objects = append(objects, fmt.Sprint(entry.ContextMap()["object"]))
	}
	return objects
}
