package config_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

func TestRefusalsGiveThePlaceAndTheFix(t *testing.T) {
	profile := func(line string) string { return "profiles:\n- name: a\n  " + line + "\n" }
	policy := func(spec string) string { return profile("networkPolicies: [{name: p, spec: " + spec + "}]") }
	many := func(item string) string { return "[" + strings.Repeat(item+",", 500) + "]" }
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	for _, test := range []struct{ file, want string }{
		// Keys.
		{"selecter: a=b", `config.yaml:1:1: selecter: unknown key; did you mean "selector"?`},
		{"quota: {}", `config.yaml:1:1: quota: unknown key; use one of selector, components, profiles`},
		{profile("container_defaults: {}"), `config.yaml:3:3: profiles[0].container_defaults: unknown key; did you mean "containerDefaults"?`},
		{policy("{podselector: {}}"), `spec.podselector: unknown key; did you mean "podSelector"?`},
		{profile("name: b"), `config.yaml:3:3: profiles[0].name: repeats the key on line 2; keep one of them`},
		{"{\"profiles\": [],\n\"profiles\": []}", `config.yaml:2:1: profiles: repeats the key on line 1`},
		{profile("quota: {pods: 1, pods: 2}"), `profiles[0].quota.pods: repeats the key`},
		{`"\e[2J": 1`, `config.yaml:1:1: \x1b[2J: unknown key`},

		// Shapes.
		{"- a", `config.yaml:1:1: expected "key: value" pairs (selector, components, profiles, internalAuth, ensureNamespace), found a list`},
		{"components: {router: {}}", `components: expected a list, with "- " before each item, found keys with values`},
		{"components: [router]", `components[0]: expected "key: value" pairs (name, serviceAccount, required, stage, podNamespace), found "router"`},
		{"profiles:\n-\n", `profiles[0]: is empty; fill it in or remove its dash`},
		{"apiVersion: v1\nkind: ConfigMap", `config.yaml:2:1: kind: this is a Kubernetes manifest`},
		{"selector: a=b\n---\nprofiles: []", `config.yaml:3: a second document begins; remove the "---" above it`},
		{profile("quota: {hard: {pods: 1}}"), `quota.hard: a quota is one flat map`},
		{profile("quota:"), `profiles[0].quota: has no value; indent its resources below it, or remove the key`},
		{profile("quota: large"), `expected "standard", or resources with their bounds such as {pods: 30}, found "large"`},

		// Names and selectors.
		{"profiles: [{name: Large_One}]", `profiles[0].name: "Large_One" is not a valid name; use at most 63 lower-case letters, digits and inner dashes, such as "large-one"`},
		{"profiles: [{quota: standard}]", `profiles[0]: has no name`},
		{"profiles:\n- name: a\n- name: a", `config.yaml:3:3: profiles[1].name: "a" is already used on line 2`},
		{"components: [{name: fetcher}]", `"fetcher" is reserved`},
		{"components: [{name: a, serviceAccount: fission/a}]", `without its namespace, such as fission-a`},
		{"components: [{name: a, required: maybe}]", `components[0].required: expected true or false, found "maybe"`},
		{"components: [{name: a, stage: 1.5}]", `expected a whole number, found "1.5"`},
		{"components: [{name: a, podNamespace: functions}]", `expected "function" or "builder", found "functions"`},
		{`selector: ""`, `would make every namespace a tenant`},
		{`selector: "tier: small"`, `config.yaml:1:1: selector: expected a selector as kubectl -l takes it, such as "tier=small"`},
		{profile("selector: {matchLabels: {a: b}}"), `profiles[0].selector: expected a selector as kubectl -l takes it`},
		{profile("selector: !legacy"), `YAML reads "!legacy" as a tag; put the value in quotes`},
		{profile("selector: ! legacy"), `put the value in quotes`},
		{"profiles: [{name: a, selector: a=b,c=d}]", `quotes around a value with a comma`},

		// Quantities.
		{profile("quota: {limits.memory: 2 GB}"), `config.yaml:3:11: profiles[0].quota.limits.memory: "2 GB" is not a quantity; did you mean 2Gi?`},
		{profile(`quota: {cpu: "0,5"}`), `"0,5" is not a quantity; write it like 20, 0.5, 500m or 2Gi`},
		{profile("quota: {memory: Gi}"), `"Gi" is not a quantity`},
		{profile("quota: {pods: 1e999999999}"), `is not a quantity`},
		{profile("quota: {pods: -1}"), `"-1" is negative; for no bound, leave it out`},
		{profile("quota: {pods: 2.5}"), `pods counts objects; use a whole number`},
		{profile("quota: {pods: null}"), `quota.pods: has no value`},
		{profile("quota: {request.cpu: 1}"), `quota.request.cpu: unknown resource; did you mean "requests.cpu"?`},
		{profile("containerDefaults: {limits: {memory: 512m}}"), `512m is less than a megabyte; use the unit Mi or Gi`},
		{profile("containerDefaults: {limits: {memory: 512}}"), `512 is less than a megabyte`},
		{profile("containerDefaults: {limits: {cpu: 500M}}"), `500M is a million cores or more`},
		{profile("containerDefaults: {requests: {cpu: 2}, limits: {cpu: 1}}"), `containerDefaults.requests.cpu: the request 2 is above the limit 1`},
		{profile("quota: {limits.memory: 200Mi}"), `config.yaml:3:11: profiles[0].quota.limits.memory: 200Mi has no room for one pod of two containers at the default of 128Mi each; raise it to 256Mi or lower containerDefaults.limits.memory`},
		{profile("quota: standard\n  containerDefaults: {limits: {cpu: 1}}"), `config.yaml:3:3: profiles[0].quota.requests.cpu: 1 has no room`},

		// Policies.
		{profile("networkPolicies: [{name: p}]"), `networkPolicies[0].spec: is missing`},
		{policy("{policyTypes: [ingress]}"), `policyTypes[0]: expected "Ingress" or "Egress", found "ingress"`},
		{policy("{ingress: [{from: [{podSelector: null}]}]}"), `podSelector: has no value; give one ({} for a selector that matches everything)`},
		{policy("{ingress: [{from: [{}]}]}"), `from[0]: give either ipBlock, or podSelector and/or namespaceSelector`},
		{policy("{egress: [{to: [{ipBlock: {cidr: 10.0.0.1}}]}]}"), `cidr: expected an address range such as 10.0.0.0/8`},
		{policy("{egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [11.0.0.0/16]}}]}]}"), `except[0]: expected an address range inside 10.0.0.0/8`},
		{policy("{egress: [{ports: [{port: 53, protocol: udp}]}]}"), `protocol: expected "TCP", "UDP" or "SCTP"`},
		{policy("{egress: [{ports: [{port: 70000}]}]}"), `port: expected a port's name, or a number from 1 to 65535`},
		{policy("{egress: [{ports: [{port: 90, endPort: 80}]}]}"), `endPort: expected a number from that of port up to 65535`},
		{policy("{podSelector: {matchExpressions: [{key: a, operator: in}]}}"), `spec.podSelector: "in" is not a valid label selector operator`},

		// Features that are off by default.
		{"internalAuth: {secretName: a}", `internalAuth.tenantSecret: expected "keys" (from Fission 1.27) or "master"`},
		{"ensureNamespace: {prefix: User_}", `ensureNamespace.prefix: expected the start of a namespace's name`},
		{"ensureNamespace: {labels: {a: [b]}}", `has no prefix, so the call is off`},
		{"ensureNamespace: {prefix: u-, labels: {a: []}}", `labels.a: must be a label's key with the values`},
		{"ensureNamespace: {prefix: u-, labels: {a: [b c]}}", `labels.a[0]: expected a label's value, found "b c"`},

		// Syntax.
		{"profiles:\n\t- name: a", `config.yaml:2: this line is indented with a tab; use spaces`},
		{"```yaml\nprofiles: []\n```", `config.yaml:1: this line is a Markdown fence`},
		{"selector: a=b\n<<<<<<< HEAD\nprofiles: []\n=======\n", `config.yaml:2: this line begins a merge conflict`},
		{"selector: a=b\n{{- if .Values.quota }}\nprofiles: []", `config.yaml:2: this line holds a template; render it first`},
		{"selector:a=b\nprofiles: []", `config.yaml:1: this line has no space after the colon`},
		{"profiles: []\nselector: tier: small", `config.yaml:2: this line has a second colon`},
		{"profiles: []\nselector: \x00", `config.yaml:2: holds a control character`},
		{"{\n\"selector\": \"a=b\"\n\"profiles\": []\n}", `not valid YAML or JSON (did not find expected ',' or '}'); check the indentation, quotes, commas and brackets`},

		{"profiles:\n\t\n- name: a", `config.yaml:2: this line looks empty but holds a tab`},
		{"profiles: []\nselector:\u00a0a=b", `line 2 has a no-break or zero-width space`},
		{profile("objects: [{data: {greeting: gr\xfc\xdfe}}]"), `config.yaml:3:21: profiles[0].objects[0].data.greeting: has bytes that are not UTF-8`},

		// Depth and aliases.
		{"profiles: []\nselector: " + strings.Repeat("{"+strings.Repeat("k", 100)+": ", 9000) + "1" + strings.Repeat("}", 9000), `config.yaml:2: maps and lists are nested more than 64 deep`},
		{"a: &a " + nested(40, "1") + "\nb: " + nested(40, "*a"), `nested more than 64 deep`},
		{"a: " + nested(63, "1"), `a: unknown key`},
		{"&a {<<: *a}", `nested more than 64 deep`},
		{policy("{ingress: [&r {from: [&p {podSelector: {}}]}, &s {from: " + many("*p") + "}, " + many("*s")[1:] + "}"), `use fewer aliases`},
	} {
		_, err := config.Parse("config.yaml", []byte(test.file), env{}.get)
		assert.ErrorContains(t, err, test.want, "%.200s", test.file)
	}
}

func TestALongPathCostsNoMemoryForEachValueBelowIt(t *testing.T) {
	file := strings.Repeat("{"+strings.Repeat("k", 1000)+": ", 60) + "[" + strings.Repeat("1,", 20_000) + "]" + strings.Repeat("}", 60)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := config.Parse("config.yaml", []byte(file), env{}.get)
	runtime.ReadMemStats(&after)

	assert.ErrorContains(t, err, "unknown key")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20))
}
