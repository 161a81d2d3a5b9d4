package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

type amounts map[corev1.ResourceName]string

func spelled(list corev1.ResourceList) amounts {
	all := amounts{}
	for name, amount := range list {
		all[name] = amount.String()
	}
	return all
}

func TestFirstMatchingProfileWins(t *testing.T) {
	cfg := parse(t, `profiles: [{name: large, selector: tier=large}, {name: rest, selector: ""}, {name: never}]`, env{"FISSION_RESOURCE_NAMESPACES": "static"})
	for _, test := range []struct {
		tenant string
		labels map[string]string
		want   string
	}{
		{"a", map[string]string{"fission.io/managed": "true", "tier": "large"}, "large"},
		{"a", map[string]string{"fission.io/managed": "true"}, "rest"},
		{"label-dropped", map[string]string{"tier": "large"}, "large"},
		{"static", map[string]string{"fission.io/managed": "true"}, "rest"},
	} {
		profile := cfg.ProfileFor(test.tenant, test.labels)
		require.NotNil(t, profile, test)
		assert.Equal(t, test.want, profile.Name, test)
	}
	assert.Nil(t, cfg.ProfileFor("static", map[string]string{"tier": "large"}), "it is only in the static list")
}

func TestStandardQuota(t *testing.T) {
	const file = "profiles: [{name: a, quota: standard}, {name: b, quota: {pods: 1}}]"
	assert.Equal(t, amounts{
		"count/functions.fission.io": "20", "count/packages.fission.io": "40", "count/httptriggers.fission.io": "20",
		"pods": "30", "requests.cpu": "1", "limits.cpu": "12", "requests.memory": "2Gi", "limits.memory": "24Gi",
		"secrets": "100", "configmaps": "100",
	}, spelled(parse(t, file, env{"QUOTA_PODS": " "}).Profiles[0].Quota))

	overridden := parse(t, file, env{
		"QUOTA_FUNCTIONS": "1", "QUOTA_PACKAGES": "2", "QUOTA_HTTPTRIGGERS": "3", "QUOTA_PODS": "4",
		"QUOTA_REQ_CPU": "500m", "QUOTA_LIM_CPU": "6", "QUOTA_REQ_MEM": "7Gi", "QUOTA_LIM_MEM": "8Gi",
	})
	assert.Equal(t, amounts{
		"count/functions.fission.io": "1", "count/packages.fission.io": "2", "count/httptriggers.fission.io": "3",
		"pods": "4", "requests.cpu": "500m", "limits.cpu": "6", "requests.memory": "7Gi", "limits.memory": "8Gi",
		"secrets": "100", "configmaps": "100",
	}, spelled(overridden.Profiles[0].Quota))
	assert.Equal(t, amounts{"pods": "1"}, spelled(overridden.Profiles[1].Quota))
}

func TestContainerDefaultsCoverWhatTheQuotaBounds(t *testing.T) {
	for profile, want := range map[string][2]amounts{
		"quota: {pods: 3}":              {{}, {}},
		"quota: standard":               {{"cpu": "10m", "memory": "32Mi"}, {"cpu": "200m", "memory": "512Mi"}},
		"quota: {limits.memory: 600Mi}": {{"memory": "32Mi"}, {"memory": "128Mi"}},
		"quota: {memory: 1Gi}":          {{"memory": "32Mi"}, {"memory": "512Mi"}},
		"quota: {requests.cpu: 20m}":    {{"cpu": "10m"}, {"cpu": "200m"}},

		"containerDefaults: {limits: {memory: 1Gi}}":                          {{"memory": "1Gi"}, {"memory": "1Gi"}},
		"quota: {requests.cpu: 4}, containerDefaults: {requests: {cpu: 50m}}": {{"cpu": "50m"}, {}},
		"quota: {limits.cpu: 4}, containerDefaults: {requests: {cpu: 50m}}":   {{"cpu": "50m"}, {"cpu": "200m"}},
		"quota: {limits.cpu: 4}, containerDefaults: {requests: {cpu: 1}}":     {{"cpu": "1"}, {"cpu": "1"}},
	} {
		got := parse(t, "profiles: [{name: a, "+profile+"}]", nil).Profiles[0].ContainerDefaults
		assert.Equal(t, want, [2]amounts{spelled(got.Requests), spelled(got.Limits)}, profile)
	}
}
