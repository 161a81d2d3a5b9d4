package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

const header = "# Generated from pkg/fission by `make generate`. Do not edit.\n"

// chartFiles returns the content of each generated file, by its path in the chart.
func chartFiles(dir string) (map[string]string, error) {
	values, err := os.ReadFile(filepath.Join(dir, "values.yaml"))
	if err != nil {
		return nil, err
	}
	if !componentsValue.Match(values) {
		return nil, errors.New("values.yaml has no block of components to replace")
	}
	return map[string]string{
		"values.yaml":             componentsValue.ReplaceAllLiteralString(string(values), defaultComponents()),
		"files/fission.yaml":      header + versions() + byVersion() + components() + webhook(),
		"files/tenant-rules.yaml": header + tenantRules(),
		"files/guard-fields.yaml": header + guardedFields(),
	}, nil
}

var componentsValue = regexp.MustCompile(`(?m)^components:\n(  .*\n)+`)

func defaultComponents() string {
	var b strings.Builder
	b.WriteString("components:\n")
	for _, c := range fission.Components {
		fmt.Fprintf(&b, "  %s: {enabled: %t, serviceAccount: %s, required: %t, stage: %d", c.Name, c.Required || c.Default, fission.Account(c.Name), c.Required, c.Stage)
		if c.Pods != "" && c.PodsSince == 0 {
			fmt.Fprintf(&b, ", podNamespace: %s", c.Pods)
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func knownVersions() (known []fission.Version) {
	for v := fission.Oldest; v <= fission.Newest; v++ {
		known = append(known, v)
	}
	return append(known, fission.Next)
}

func versions() string {
	var known []string
	for _, v := range knownVersions() {
		known = append(known, v.String())
	}
	return fmt.Sprintf(`
# From the oldest on.
versions: %s
newestRelease: %q

# The first version that has each feature.
since:
  destinations: %q
  internalAuth: %q
  leaderElection: %q
  ownWatchNamespace: %q
  sidecar: %q
  tenantKeys: %q
`, list(known), fission.Newest, fission.DestinationsSince, fission.InternalAuthSince, fission.LeaderElectionSince, fission.OwnWatchNamespaceSince, fission.SidecarSince, fission.TenantKeysSince)
}

// byVersion lists the reserved labels and the kinds under the version that brought them.
func byVersion() string {
	added := func(namesIn func(fission.Version) []string) string {
		var b strings.Builder
		var earlier []string
		for _, v := range knownVersions() {
			if names := slices.DeleteFunc(namesIn(v), func(name string) bool { return slices.Contains(earlier, name) }); len(names) > 0 {
				fmt.Fprintf(&b, "  - {names: %s, since: %q}\n", list(names), v)
			}
			earlier = namesIn(v)
		}
		return b.String()
	}
	kinds := func(v fission.Version) (resources []string) {
		for _, kind := range fission.KindsOf(v) {
			resources = append(resources, kind.Resource.Resource)
		}
		return resources
	}
	return "\nreservedLabels:\n" + added(fission.ReservedLabels) + "\n# The resources that a tenant makes.\nkinds:\n" + added(kinds)
}

func webhook() string {
	return fmt.Sprintf("\n# Fission's admission webhook, and its rights in every namespace.\nwebhookAccount: %s\nwebhookRules:\n%s",
		fission.WebhookAccount, rules(fission.WebhookRules))
}

func components() string {
	var b strings.Builder
	b.WriteString("\ncomponents:\n")
	for _, c := range fission.Components {
		fmt.Fprintf(&b, "  %s: {lease: %q, sweeps: %t", c.Name, c.Lease, c.Sweeps)
		if c.PodsSince != 0 {
			fmt.Fprintf(&b, ", podNamespace: %s, podNamespaceSince: %q", c.Pods, c.PodsSince)
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func tenantRules() string {
	roles := maps.Clone(fission.PodRules)
	for _, c := range fission.Components {
		roles[c.Name] = c.Rules
	}
	var b strings.Builder
	b.WriteString("# What each of Fission's accounts may do in a tenant. A rule with `since` is granted from that fission.version on.\n")
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		fmt.Fprintf(&b, "\n%s:\n%s", role, rules(roles[role]))
	}
	return b.String()
}

func rules(all []fission.Rule) string {
	var b strings.Builder
	for _, rule := range all {
		fmt.Fprintf(&b, "  - {apiGroups: %s, resources: %s, verbs: %s", list(rule.APIGroups), list(rule.Resources), list(rule.Verbs))
		if rule.Since != 0 {
			fmt.Fprintf(&b, ", since: %q", rule.Since)
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func list(items []string) string { return `["` + strings.Join(items, `", "`) + `"]` }
