package compat_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestProtoHasNoBreakingChange(t *testing.T) {
	cluster.SkipIfShort(t)
	_, err := run(t.Context(), root(t), rig.Tool(t, "buf"), "breaking", "--against", lastRelease.source(t))
	assert.NoError(t, err)
}

func TestGoAPIHasNoIncompatibleChange(t *testing.T) {
	cluster.SkipIfShort(t)
	apidiff := rig.Tool(t, "apidiff")
	for pkg := range strings.FieldsSeq(mustRun(t, lastRelease.source(t), "go", "list", "./client/...", "./proto/...")) {
		exported := filepath.Join(t.TempDir(), "api")
		mustRun(t, lastRelease.source(t), apidiff, "-w", exported, pkg)
		var changes []string
		for line := range strings.Lines(mustRun(t, root(t), apidiff, "-incompatible", exported, pkg)) {
			// A new RPC adds a method to the generated client, and gRPC does not count that as a break.
			if !regexp.MustCompile(`ServiceClient\.\w+: added`).MatchString(line) {
				changes = append(changes, line)
			}
		}
		assert.Empty(t, changes, pkg)
	}
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z-]+)  +\S`)
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+).*?(\(default .*\))?$`)
)

// flags returns each flag of a command, with its shorthand and with its default.
func flags(t *testing.T, binary, command string) (all []string) {
	t.Helper()
	for _, match := range flagLine.FindAllStringSubmatch(mustRun(t, "", binary, command, "--help"), -1) {
		all = append(all, match[2])
		for _, detail := range []string{match[1], match[3]} {
			if detail != "" {
				all = append(all, match[2]+" "+detail)
			}
		}
	}
	return all
}

func TestCommandsKeepTheirFlags(t *testing.T) {
	cluster.SkipIfShort(t)
	before, now := lastRelease.binary(t, rig.RegistryProgram), rig.Binary(t, rig.RegistryProgram)
	commands := commandLine.FindAllStringSubmatch(mustRun(t, "", before, "--help"), -1)
	require.Greater(t, len(commands), 10)
	for _, command := range commands {
		for _, flag := range flags(t, before, command[1]) {
			assert.Contains(t, flags(t, now, command[1]), flag, command[1])
		}
	}
}

// schema is the part of a JSON schema that names values.
type schema struct {
	Properties map[string]schema `json:"properties"`
}

func (s schema) keys(prefix string) (all []string) {
	for key, child := range s.Properties {
		all = append(append(all, prefix+key), child.keys(prefix+key+".")...)
	}
	return all
}

func chartFile(t *testing.T, checkout, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(checkout, "deploy", "helm", "nsregistry", name))
	require.NoError(t, err)
	return data
}

func TestChartKeepsItsValuesAndObjects(t *testing.T) {
	var before, now schema
	require.NoError(t, yaml.Unmarshal(chartFile(t, lastRelease.source(t), "values.schema.json"), &before))
	require.NoError(t, yaml.Unmarshal(chartFile(t, root(t), "values.schema.json"), &now))
	require.Contains(t, before.keys(""), "removal.grace")
	assert.Subset(t, now.keys(""), before.keys(""))

	values := []string{string(chartFile(t, lastRelease.source(t), "values.yaml")), `
standardQuota: {enabled: true}
tenantIsolation: {enabled: true}
clusterWideWatch: {enabled: true}
components: {timer: {enabled: true}}
monitoring: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}, dashboard: {enabled: true}}`}
	rendered := func(checkout string) (names []string) {
		objects, err := cluster.Render(t.Context(), cluster.Chart{Values: values, Checkout: checkout})
		require.NoError(t, err)
		for _, object := range objects {
			names = append(names, object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName())
		}
		return names
	}
	assert.Subset(t, rendered(""), rendered(lastRelease.source(t)))
}
