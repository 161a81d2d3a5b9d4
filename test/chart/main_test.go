// Package chart_test tests deploy/helm/nsregistry against a real API server.
package chart_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// plane is shared: each test installs the chart under a name of its own.
var plane *rig.Rig

func TestMain(m *testing.M) {
	var err error
	// OpenShift turns this plugin on.
	flags := map[string]string{"enable-admission-plugins": "OwnerReferencesPermissionEnforcement"}
	if plane, err = rig.Start(context.Background(), cluster.Options{NoControllers: true, NoAudit: true, APIServerFlags: flags}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer plane.Stop()
	m.Run()
}

func unique(prefix string) string { return prefix + "-" + rand.String(5) }

func render(t *testing.T, values ...string) cluster.Objects {
	t.Helper()
	objects, err := cluster.Render(t.Context(), cluster.Chart{Values: values})
	require.NoError(t, err)
	return objects
}

// get returns one object of a manifest.
func get[T any, P interface {
	*T
	runtime.Object
}](t *testing.T, objects cluster.Objects, kind, name string) *T {
	t.Helper()
	object := new(T)
	require.NoError(t, objects.Get(kind, name, P(object)))
	return object
}

func createNamespace(t *testing.T, prefix string, labels map[string]string) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: unique(prefix), Labels: labels}}
	_, err := plane.Client.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	return namespace.Name
}

var dryRun = []string{metav1.DryRunAll}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	require.NoError(t, cluster.Poll(t.Context(), what, func(context.Context) error {
		if !done() {
			return errors.New("not yet")
		}
		return nil
	}))
}
