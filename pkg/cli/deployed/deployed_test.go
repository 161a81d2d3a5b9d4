package deployed

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

func at(second int64) metav1.Time { return metav1.NewTime(time.Unix(second, 0)) }

// secret was created at second 10, and last written by the owner of a field at another.
func secret(field string, written int64) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: at(10), ManagedFields: []metav1.ManagedFieldsEntry{
		{Time: new(at(written)), FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:` + field + `":{}}`)}},
	}}}
}

func podOf(created int64, secret string) corev1.Pod {
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}
	return corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "a", CreationTimestamp: at(created)},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: ref}}}}}},
	}
}

func TestStalePodsAreThoseFromBeforeTheirKeys(t *testing.T) {
	unchanged := secret("data", 10)
	for name, c := range map[string]struct {
		master, derived *corev1.Secret
		pod             corev1.Pod
		stale           bool
	}{
		"installed together":                {unchanged, unchanged, podOf(10, fission.MasterSecret), false},
		"from the second of a change":       {secret("data", 20), unchanged, podOf(20, fission.MasterSecret), true},
		"from after a change":               {secret("data", 20), unchanged, podOf(21, fission.MasterSecret), false},
		"between the master and its keys":   {secret("data", 20), secret("data", 25), podOf(22, fission.KeysSecret), true},
		"a removal that the operator noted": {secret(annotationRotated, 20), unchanged, podOf(15, fission.KeysSecret), true},
		"only a label changed":              {secret("labels", 20), secret("labels", 20), podOf(15, fission.KeysSecret), false},
		"a pod without keys":                {secret("data", 20), unchanged, podOf(15, "other"), false},
	} {
		keys := Keys{Master: c.master, Derived: map[string]*corev1.Secret{"a": c.derived}}
		assert.Equal(t, c.stale, len(keys.Stale(Workloads{Pods: []corev1.Pod{c.pod}})) == 1, name)
	}
}

func TestOutdatedKeysComeFromAnotherMaster(t *testing.T) {
	master := fission.SecretData{"secret": []byte("one")}
	rotating := fission.SecretData{"secret": []byte("one"), "oldSecret": []byte("two")}
	keys := Keys{Master: &corev1.Secret{Data: master}, Derived: map[string]*corev1.Secret{
		"own":      {Data: fission.TenantKeys(master, "own")},
		"both":     {Data: fission.TenantAndInstallWideKeys(master, "both")},
		"pods":     {Data: fission.InstallWideKeys(master)},
		"rotating": {Data: fission.TenantKeys(rotating, "rotating")},
	}}
	assert.Equal(t, []string{"rotating"}, keys.Outdated())
	keys.Master.Data = rotating
	assert.Equal(t, []string{"both", "own", "pods"}, keys.Outdated())
}

func TestOldSidecarsAndTheirCommands(t *testing.T) {
	pod := func(name, app, image string) corev1.Pod {
		return corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "fission", Name: name, Labels: map[string]string{"app": app}},
			Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: "nsregistry", Image: image}}},
		}
	}
	w := Workloads{
		Deployments: []Deployment{{&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Namespace: "fission", Name: "router"},
			Spec:       appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "router"}}},
		}}},
		Pods: []corev1.Pod{
			pod("router-1", "router", "nsregistry:v1"), pod("router-2", "router", "nsregistry:v1"), pod("bare", "", "nsregistry@sha256:1"),
			pod("mirrored", "", "mirror:5000/nsregistry:v2@sha256:2"), {},
		},
	}
	assert.Equal(t, []string{"kubectl -n fission delete pod bare", "kubectl -n fission rollout restart deployment/router"},
		w.ReplaceCommands(w.OldSidecars("nsregistry:v2")))
	assert.Equal(t, []string{"router-1", "router-2", "mirrored"}, Names(w.OldSidecars("nsregistry@sha256:1")))
}
