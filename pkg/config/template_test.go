package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

const templates = `profiles:
- name: a
  objects:
  - apiVersion: example.com/v1
    kind: Widget
    metadata: {name: "${namespace}-widget"}
    spec:
      size: 3
      enabled: true
      since: 2026-01-02
      owners: ["team ${labels.example.com/team}", "$${namespace}", "$HOME"]
      script: |
        one` + "\u00a0" + `two
          # not a comment
`

func TestTemplateKeepsTypesAndText(t *testing.T) {
	template := parse(t, templates, nil).Profiles[0].Objects[0]
	assert.Equal(t, "config.yaml:4:5: profiles[0].objects[0]", template.Position)

	// The second tenant shows that rendering leaves the template as it was.
	for _, tenant := range []string{"a", "b"} {
		object, err := template.Render(tenant, map[string]string{"example.com/team": `x", "${namespace}`})
		require.NoError(t, err)
		rendered, err := object.MarshalJSON()
		require.NoError(t, err)
		assert.JSONEq(t, `{
			"apiVersion": "example.com/v1", "kind": "Widget",
			"metadata": {"name": "`+tenant+`-widget", "namespace": "`+tenant+`"},
			"spec": {
				"size": 3, "enabled": true, "since": "2026-01-02",
				"owners": ["team x\", \"${namespace}", "${namespace}", "$HOME"],
				"script": "one\u00a0two\n  # not a comment\n"
			}
		}`, string(rendered))
	}
}

func TestTemplateNamesAMissingLabel(t *testing.T) {
	_, err := parse(t, templates, nil).Profiles[0].Objects[0].Render("a", nil)

	var missing *config.MissingLabelError
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, "example.com/team", missing.Label)
}

func TestBadTemplatesAndCopiesAreRefused(t *testing.T) {
	object := func(fields string) string { return "profiles:\n- name: a\n  objects:\n  - {" + fields + "}\n" }
	kind := func(version, kind string) string {
		return object("apiVersion: " + version + ", kind: " + kind + ", metadata: {name: x}")
	}
	configMap := func(fields string) string { return object("apiVersion: v1, kind: ConfigMap, " + fields) }
	copies := func(items string) string { return "profiles:\n- name: a\n  copies: [" + items + "]\n" }
	for _, test := range []struct{ file, want string }{
		{kind("v1", "Secret"), `config.yaml:4:22: profiles[0].objects[0].kind: a Secret would put its data in the config; list a source Secret under copies`},
		{kind("rbac.authorization.k8s.io/v1", "Role"), `a Role could grant any right`},
		{kind("batch/v1", "CronJob"), `a CronJob runs pods`},
		{kind("v1", "Namespace"), `a Namespace is cluster-scoped`},
		{kind("storage.k8s.io/v1", "StorageClass"), `a StorageClass is cluster-scoped`},
		{kind("v1", "Configmap"), `"v1" has no kind "Configmap"`},
		{kind("v1", `"${labels.kind}"`), `apiVersion, kind and roleRef cannot hold a variable`},
		{object("metadata: {name: x}"), `objects[0]: needs an apiVersion and a kind`},
		{configMap("metadata: {}"), `metadata: has no name`},
		{configMap("metadata: {name: x, namespace: b}"), `metadata.namespace: a template is made in each tenant's own namespace`},
		{configMap("metadata: {name: x, finalizers: [a/b]}"), `metadata.finalizers: a template's metadata takes name, labels and annotations`},
		{configMap("metadata: {name: x, labels: {a: 1}}"), `metadata.labels: must map keys to text`},
		{configMap("metadata: {name: x, labels: {nsregistry.fission.io/tenant: b}}"), `the registry sets this label`},
		{configMap("metadata: {name: x, annotations: {nsregistry.fission.io/prune: never}}"), `nsregistry.fission.io/prune: must be "true" or "false", not "never"`},
		{configMap("metadata: {name: x, annotations: {nsregistry.fission.io/purne: 'false'}}"), `those are nsregistry.fission.io/prune and nsregistry.fission.io/sync`},
		{configMap("metadata: {name: x, annotations: {nsregistry.fission.io/sync: never}}"), `must be "once", not "never"`},
		{configMap("metadata: {name: x, annotations: {nsregistry.fission.io/sync: once, nsregistry.fission.io/prune: 'true'}}"), `is always kept`},
		{object("apiVersion: v1, kind: ServiceAccount, metadata: {name: default, annotations: {nsregistry.fission.io/sync: once}}"), `would never apply`},
		{
			object("apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: x, annotations: {nsregistry.fission.io/prune: 'false'}}"),
			`a RoleBinding is never kept`,
		},
		{configMap(`metadata: {name: x}, data: {a: "${team}"}`), `config.yaml:4:67: profiles[0].objects[0].data.a: "${team}" is not a variable; use ${namespace} or ${labels.KEY}`},
		{configMap(`metadata: {name: x}, data: {a: "${labels.team"}`), `"${labels.team" is not a variable`},
		{configMap(`metadata: {name: x}, data: {"${namespace}": a}`), `a key cannot hold a variable`},
		{configMap(`metadata: {name: x}, date: {a: b}`), `objects[0].date: a ConfigMap has no such field`},
		{configMap(`metadata: {name: x}, data: {a: 1}`), `is not a valid ConfigMap`},
		{kind("v1", "ConfigMap") + "  - {apiVersion: v1, kind: ConfigMap, metadata: {name: x}}", `config.yaml:5:50: profiles[0].objects[1].metadata.name: ConfigMap "x" is already made on line 4`},
		{"profiles: [{name: a, objects: [owners.yaml]}]", `expected a Kubernetes object`},

		{copies("{kind: Role, name: x}"), `copies[0].kind: expected "Secret" or "ConfigMap", found "Role"`},
		{copies("{kind: Secret, name: other/x}"), `expected the name of a Secret in the registry's namespace`},
		{copies("{kind: Secret, name: x, namespace: b}"), `namespace: unknown key; use one of kind, name, as, keys, imagePullSecret`},
		{copies("{kind: Secret, name: x, as: Y}"), `config.yaml:3:36: profiles[0].copies[0].as: expected a name for the Secret in each tenant`},
		{copies("{kind: Secret, name: x, keys: []}"), `keys: is empty`},
		{copies("{kind: Secret, name: x, keys: [a/b]}"), `expected a key of the Secret`},
		{copies("{kind: Secret, name: x}, {kind: Secret, name: y, as: x}"), `copies[1].as: "x" is already copied`},

		{"profiles:\n- name: a\n  namespaceLabels: {fission.io/managed: x}", `config.yaml:3:21: profiles[0].namespaceLabels.fission.io/managed: a selector or a variable reads this label`},
		{"profiles: [{name: a, namespaceLabels: {tier: x}}, {name: b, selector: tier}]", `a selector or a variable reads this label`},
		{configMap(`metadata: {name: "${labels.team}"}`) + "  namespaceLabels: {team: x}", `a selector or a variable reads this label`},
		{"profiles: [{name: a, namespaceLabels: {nsregistry.fission.io/suspended: 'true'}}]", `this key is reserved`},
		{"profiles: [{name: a, namespaceLabels: {a: not valid}}]", `expected a label's value`},
		{"profiles: [{name: a, namespaceAnnotations: {a b: c}}]", `expected a key such as`},
		{`profiles: [{name: a, namespaceAnnotations: {a: "${team}"}}]`, `is not a variable`},

		{copies("{kind: ConfigMap, name: x, imagePullSecret: true}"), `only a Secret can pull images`},
		{copies("{kind: Secret, name: x}, {kind: Secret, name: x}"), `"x" is already copied on line 3`},
	} {
		_, err := config.Parse("config.yaml", []byte(test.file), env{}.get)
		assert.ErrorContains(t, err, test.want, test.file)
	}
}
