package provision_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

// preview returns the objects for each action, and checks that nothing is written.
func (r *running) preview(served map[string]map[string]string, removed ...string) map[provision.Action][]string {
	r.t.Helper()
	r.wire.takeWrites()
	byTenant, err := r.Preview(r.t.Context(), served, removed)
	require.NoError(r.t, err)
	require.Empty(r.t, r.wire.takeWrites())
	byAction := map[provision.Action][]string{}
	for _, changes := range byTenant {
		for _, change := range changes {
			byAction[change.Action] = append(byAction[change.Action], change.String())
			slices.Sort(byAction[change.Action])
		}
	}
	return byAction
}

func TestPreviewListsASharedObjectOnce(t *testing.T) {
	p := start(t, podsElsewhere(t))
	both := map[string]map[string]string{"default": nil, functionsIn: labelled()}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(objectsOf["default"], objectsOf[functionsIn]))))

	assert.Equal(t, map[provision.Action][]string{provision.Create: all}, p.preview(both))

	p.provision("default")
	p.provision(functionsIn)
	assert.Empty(t, p.preview(both))
	assert.Equal(t, map[provision.Action][]string{provision.Delete: all}, p.preview(nil, "default", functionsIn))
	assert.Equal(t, []string{"RoleBinding functions/second-executor", "RoleBinding functions/second-fetcher", "ServiceAccount functions/fission-fetcher"},
		p.preview(map[string]map[string]string{"default": nil}, functionsIn)[provision.Update])
}

func TestPreviewLeavesOutWhatABlockedObjectHoldsUp(t *testing.T) {
	tenant := newNamespace(t)
	start(t, setup{}).provision(tenant)
	create(t, tenant, `{apiVersion: v1, kind: LimitRange, metadata: {name: nsregistry}, spec: {limits: []}}`)
	p := start(t, setup{file: tiers})

	assert.Equal(t, map[provision.Action][]string{provision.Blocked: {"LimitRange " + tenant + "/nsregistry"}},
		p.preview(map[string]map[string]string{tenant: labelled("small")}))
	assert.Error(t, p.attempt(tenant, "small").ProfileErr)
	assert.Empty(t, p.wire.takeWrites())
}
