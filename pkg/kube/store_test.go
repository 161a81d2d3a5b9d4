package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

func TestRelistReportsWhatTheWatchMissed(t *testing.T) {
	named := func(name string) *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	}
	var changes [][2]runtime.Object
	s := &store{objects: map[cache.ObjectName]runtime.Object{}}
	s.changed = func(before, after runtime.Object) {
		changes = append(changes, [2]runtime.Object{before, after})
		assert.Equal(t, len(changes) > 2, s.synced.Load(), "synced only once the first list is reported")
	}
	require.NoError(t, s.Replace([]any{named("kept"), named("gone")}, "1"))
	require.NoError(t, s.Replace([]any{named("kept"), named("new")}, "2"))
	require.NoError(t, s.Delete(named("never seen")))

	assert.Equal(t, [][2]runtime.Object{{named("kept"), named("kept")}, {nil, named("new")}, {named("gone"), nil}}, changes[2:])
	assert.Nil(t, s.get(cache.ObjectName{Name: "gone"}))
}
