package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// reword changes a field. A writer that only deletes leaves no field manager to name.
func reword(namespace *unstructured.Unstructured) (changed bool) {
	conditions, _, _ := unstructured.NestedSlice(namespace.Object, "status", "conditions")
	for _, item := range conditions {
		if condition, ok := item.(map[string]any); ok && condition["message"] != "reworded" {
			condition["message"], changed = "reworded", true
		}
	}
	return changed && unstructured.SetNestedSlice(namespace.Object, conditions, "status", "conditions") == nil
}

func TestRepairsOfAContestedConditionBackOffAndAreReported(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	a := in.Marker()
	started := time.Now()
	hostile := in.Cluster.StartHostileController(t.Context(), cluster.HostileOptions{
		Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: a, Edit: reword, Status: true,
	})
	defer hostile.Stop()

	record := in.AwaitRecord(a, "to warn", func(r *rig.Record) bool { return len(r.GetWarnings()) > 0 })
	require.Equal(t, rig.Active, record.GetPhase())
	require.Equal(t, nsregistryv1.ReasonCode_REASON_CODE_CONTESTED, record.GetReasonCode())
	require.Equal(t, "Namespace "+a, record.GetWarnings()[0].GetObject())
	require.Contains(t, record.GetReason(), cluster.HostileManager)
	in.AwaitEvent(a, "Contested")
	require.Less(t, float64(hostile.Writes()), 5+time.Since(started).Seconds())

	hostile.Stop()
	in.AwaitActive(a)
}
