package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestAnAccountHasOnlyItsOwnRightsAcrossRestarts(t *testing.T) {
	cluster.SkipIfShort(t)
	ctx := t.Context()
	c := cluster.New(t, cluster.Options{})
	_, err := c.Install(ctx, cluster.Chart{})
	require.NoError(t, err)
	require.NoError(t, c.AwaitAdmission(ctx))
	require.NoError(t, c.InstallFissionKinds(ctx))

	account := cluster.Account{Namespace: "fission", Name: "nsregistry"}
	config, err := c.ConfigFor(ctx, account)
	require.NoError(t, err)
	client := kubernetes.NewForConfigOrDie(config).CoreV1()

	for _, end := range []func() error{c.KillAPIServer, c.StopAPIServer} {
		require.NoError(t, end())
		_, err = client.Namespaces().List(ctx, metav1.ListOptions{})
		require.Error(t, err)
		require.NoError(t, c.StartAPIServer(ctx))
		_, err = client.Namespaces().List(ctx, metav1.ListOptions{})
		require.NoError(t, err)
	}

	err = client.Secrets("default").Delete(ctx, "any", metav1.DeleteOptions{})
	require.True(t, apierrors.IsForbidden(err), "got %v", err)
	writes, err := c.Audit(cluster.AuditQuery{User: account.User(), Verbs: cluster.Writes()})
	require.NoError(t, err)
	require.Len(t, writes, 1)
	require.Equal(t, "secrets", writes[0].Resource)
	require.Equal(t, 403, writes[0].Code)
}
