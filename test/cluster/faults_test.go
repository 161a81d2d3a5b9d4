package cluster_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestFaultsTakeEffect(t *testing.T) {
	cluster.SkipIfShort(t)
	ctx := t.Context()
	c := cluster.New(t, cluster.Options{NoControllers: true, NoAudit: true})
	configMaps := c.Client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	create := func(name string) error {
		_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	absent := func(name string) bool {
		_, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	}

	require.NoError(t, create("before"))
	snapshot, err := c.Snapshot()
	require.NoError(t, err)
	require.NoError(t, create("after"))
	require.NoError(t, c.Restore(ctx, snapshot))
	require.False(t, absent("before"))
	require.True(t, absent("after"))

	hostile := c.StartHostileController(ctx, cluster.HostileOptions{
		Resource: corev1.SchemeGroupVersion.WithResource("configmaps"), Namespace: metav1.NamespaceDefault, Name: "before",
	})
	require.NoError(t, cluster.Poll(ctx, "the deletion", func(context.Context) error {
		if hostile.Writes() == 0 {
			return errors.New("the controller has not written")
		}
		return nil
	}))
	hostile.Stop()
	require.True(t, absent("before"))

	webhook, err := c.StartSlowWebhook(ctx, cluster.WebhookOptions{
		Resources: []string{"configmaps"}, NamespaceLabels: map[string]string{corev1.LabelMetadataName: metav1.NamespaceDefault},
		Delay: time.Hour, Timeout: 2 * time.Second,
	})
	require.NoError(t, err)
	require.ErrorContains(t, create("slow"), "slow.example.com")
	require.NoError(t, webhook.Stop())
	require.NoError(t, create("slow"))
}
