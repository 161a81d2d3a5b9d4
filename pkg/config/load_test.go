package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func parse(t *testing.T, file string, variables env) config.Config {
	t.Helper()
	cfg, err := config.Parse("config.yaml", []byte(file), variables.get)
	require.NoError(t, err)
	return cfg
}

func TestDefaults(t *testing.T) {
	cfg, err := config.Load("", env{}.get)

	require.NoError(t, err)
	assert.Equal(t, "fission.io/managed=true", cfg.Selector.String())
	assert.Equal(t, []string{"default"}, cfg.Static)
	assert.Empty(t, cfg.Profiles)
	assert.Equal(t, []config.Component{
		{Name: "buildermgr", ServiceAccount: "fission-buildermgr", Required: true, Stage: 1, PodNamespace: "builder"},
		{Name: "executor", ServiceAccount: "fission-executor", Required: true, Stage: 1, PodNamespace: "function"},
		{Name: "router", ServiceAccount: "fission-router", Required: true, Stage: 2},
	}, cfg.Components)
	for _, file := range []string{"", "# nothing\n", "---\n", "{}", "selector:\ncomponents:\nprofiles:\n"} {
		assert.Equal(t, cfg, parse(t, file, nil), "%q", file)
	}
}

func TestComponentsKeepTheirOwnDefaults(t *testing.T) {
	cfg := parse(t, "components: [{name: router, serviceAccount: edge}, {name: executor, required: false}, {name: timer}]", nil)

	assert.Equal(t, []config.Component{
		{Name: "router", ServiceAccount: "edge", Required: true, Stage: 2},
		{Name: "executor", ServiceAccount: "fission-executor", Stage: 1, PodNamespace: "function"},
		{Name: "timer", ServiceAccount: "fission-timer", Stage: 1},
	}, cfg.Components)
	assert.Empty(t, parse(t, "components: []", nil).Components)
}

func TestOptionalFeatures(t *testing.T) {
	cfg := parse(t, "internalAuth: {tenantSecret: keys}\nensureNamespace: {prefix: user-, labels: {tier: [small, 1.10]}}", nil)

	assert.Equal(t, config.InternalAuth{TenantSecret: config.TenantSecretKeys, SecretName: "fission-internal-auth"}, cfg.InternalAuth)
	assert.Equal(t, config.EnsureNamespace{Prefix: "user-", Labels: map[string][]string{"tier": {"small", "1.10"}}}, cfg.EnsureNamespace)
}

func TestStaticList(t *testing.T) {
	for _, test := range []struct {
		first, list string
		want        []string
	}{
		{"", "", []string{"default"}},
		{" ", " , ", []string{"default"}},
		{"", " a, b,,a ,", []string{"a", "b"}},
		{"main", "", []string{"main"}},
		{"main\n", "b,main,a\r\n", []string{"a", "b", "main"}},
	} {
		cfg := parse(t, "", env{"FISSION_DEFAULT_NAMESPACE": test.first, "FISSION_RESOURCE_NAMESPACES": test.list})
		assert.Equal(t, test.want, cfg.Static, "%+v", test)
	}
}

func TestBadVariablesAreNamed(t *testing.T) {
	for variable, test := range map[string]struct{ value, want string }{
		"FISSION_RESOURCE_NAMESPACES": {"a,Team_B", `FISSION_RESOURCE_NAMESPACES takes namespaces separated by commas: "Team_B" is not a valid name; use at most 63 lower-case letters, digits and inner dashes, such as "team-b"`},
		"FISSION_DEFAULT_NAMESPACE":   {"a,b", `FISSION_DEFAULT_NAMESPACE takes one namespace: "a,b" is not a valid name`},
		"FISSION_BUILDER_NAMESPACE":   {`"b"`, `such as "b"`},
		"QUOTA_REQ_MEM":               {"4GB", `QUOTA_REQ_MEM: "4GB" is not a quantity; did you mean 4Gi?`},
		"QUOTA_PODS":                  {"1.5", `QUOTA_PODS: pods counts objects; use a whole number`},
	} {
		_, err := config.Load("", env{variable: test.value}.get)
		assert.ErrorContains(t, err, test.want)
	}
}

func TestOnlyDefaultsPodsMove(t *testing.T) {
	both := parse(t, "", env{"FISSION_FUNCTION_NAMESPACE": "functions", "FISSION_BUILDER_NAMESPACE": "builders"})
	one := parse(t, "", env{"FISSION_FUNCTION_NAMESPACE": "functions", "FISSION_BUILDER_NAMESPACE": ""})

	assert.Equal(t, []string{"default", "functions"}, both.AccessNamespaces("default", "executor"))
	assert.Equal(t, []string{"builders", "default"}, both.AccessNamespaces("default", "buildermgr"))
	assert.Equal(t, []string{"default"}, both.AccessNamespaces("default", "router"))
	assert.Equal(t, []string{"team-a"}, both.AccessNamespaces("team-a", "executor"))
	assert.Equal(t, []string{"default"}, one.AccessNamespaces("default", "buildermgr"))
}

func TestFileSizeLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", 1<<20)), 0o600))
	_, err := config.Load(path, env{}.get)
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", 1<<20+1)), 0o600))
	_, err = config.Load(path, env{}.get)
	assert.ErrorContains(t, err, path+": a config file may have at most 1 MiB")
}

func TestUnreadableFileIsNamed(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent.yaml")} {
		_, err := config.Load(path, env{}.get)
		assert.ErrorContains(t, err, path)
	}
}

func TestInstallFlags(t *testing.T) {
	for argument, want := range map[string]string{
		"--name=blue":                                "",
		"--condition-type=example.com/Ready":         "",
		"--name=Blue":                                `--name: "Blue" is not a valid name`,
		"--fission-namespace=":                       `--fission-namespace: "" is not a valid name`,
		"--condition-type=Fission Ready":             `--condition-type: "Fission Ready" is not a condition type`,
		"--condition-type=NamespaceContentRemaining": "belongs to Kubernetes",
	} {
		var install config.Install
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		install.AddFlags(flags)
		require.NoError(t, flags.Parse([]string{argument}))

		if want == "" {
			assert.NoError(t, install.Validate(), argument)
		} else {
			assert.ErrorContains(t, install.Validate(), want, argument)
		}
	}
}
