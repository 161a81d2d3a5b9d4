package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/rules"
)

func TestEnv(t *testing.T) {
	chart := []corev1.EnvVar{{Name: "FISSION_RESOURCE_NAMESPACES", Value: "default,more"}, {Name: "FISSION_TENANCY_MODE", Value: "static"}}
	cluster := corev1.EnvVar{Name: "FISSION_TENANCY_MODE", Value: "cluster"}

	executor := rules.Env("executor", chart)
	assert.Equal(t, []corev1.EnvVar{cluster, {Name: "FISSION_RESOURCE_NAMESPACES", Value: "default,more," + rules.AllTenants}}, executor)
	assert.Equal(t, executor, rules.Env("executor", executor))
	assert.Equal(t, []corev1.EnvVar{cluster}, rules.Env("timer", chart))
	assert.Empty(t, rules.Env(fission.StorageService, chart))
	assert.Empty(t, rules.Env("mine", chart))
}
