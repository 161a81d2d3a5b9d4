package fission_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/fission"
)

func TestEnv(t *testing.T) {
	chart := []corev1.EnvVar{{Name: "FISSION_RESOURCE_NAMESPACES", Value: "default,more"}, {Name: "FISSION_TENANCY_MODE", Value: "static"}}
	cluster := corev1.EnvVar{Name: "FISSION_TENANCY_MODE", Value: "cluster"}

	executor := fission.Env("executor", chart)
	assert.Equal(t, []corev1.EnvVar{cluster, {Name: "FISSION_RESOURCE_NAMESPACES", Value: "default,more," + fission.AllTenants}}, executor)
	assert.Equal(t, executor, fission.Env("executor", executor))
	assert.Equal(t, []corev1.EnvVar{cluster}, fission.Env("timer", chart))
	assert.Empty(t, fission.Env(fission.StorageService, chart))
	assert.Empty(t, fission.Env("mine", chart))
}
