package lifecycle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Clusters store these conditions, so a row may be added here but never changed.
func TestStoredConditionsAreRecognised(t *testing.T) {
	type outcome struct {
		phase        lifecycle.Phase
		served, held bool
	}
	for _, stored := range []struct {
		reason   lifecycle.ConditionReason
		message  string
		selected bool
		want     outcome
	}{
		{"Active", "Served by every required component.", true, outcome{"active", true, false}},
		{"Active", "Served, removal held: select the namespace again, or approve its removal.", false, outcome{"active", true, true}},
		{"Failed", "Served: router failed: no", true, outcome{"registering", true, false}},
		{"Failed", "Served, removal held: router failed: no", false, outcome{"registering", true, true}},
		{"Failed", "Not served: provisioning.profile failed: no", true, outcome{"registering", false, false}},
		{"Registering", "Served: registration is not complete.", true, outcome{"registering", true, false}},
		{"Registering", "Not served: registration is not complete.", false, outcome{"registering", false, false}},
		{"Removing", "Not served: being taken from the components.", false, outcome{"deregistering", false, false}},
		{"Active", "Served, deletions held: restore its config or labels, or approve the deletions.", true, outcome{"active", true, true}},
		{"Suspended", "Not served: suspended by its label.", true, outcome{"suspended", false, false}},
		{"Suspended", "Not served: being suspended.", true, outcome{"deregistering", false, false}},
		{"Suspended", "Not served, removal held: suspended by its label.", false, outcome{"suspended", false, true}},
	} {
		ns := lifecycle.Namespace{Name: "a", UID: "1", Selected: stored.selected, Condition: lifecycle.Condition{Reason: stored.reason, Message: stored.message}}
		ns.Suspended = stored.reason == "Suspended"
		m := lifecycle.New(epoch, testConfig(), []lifecycle.Namespace{ns}, map[string]lifecycle.Objects{"a": {Any: true, Bound: allComponents}})
		record, _ := m.Record("a")
		assert.Equal(t, stored.want, outcome{record.Phase, m.Served("a"), record.RemovalHeld}, stored.message)
		_, rewritten := m.BeginCondition(epoch, "a")
		assert.False(t, rewritten, stored.message)
	}
}

// A changed digest would make an upgrade resync every tenant in every component.
func TestVersionNeverChanges(t *testing.T) {
	ns := lifecycle.Namespace{Name: "a", UID: "1", Selected: true, Labels: map[string]string{"y": "2", "x": "1"}}
	m := lifecycle.New(epoch, testConfig(), []lifecycle.Namespace{ns}, nil)
	provisionAll(m)
	id, err := m.Streams(epoch).Connect(delivery.Hello{Component: "router", Instance: "0"}, nil)
	require.NoError(t, err)
	assert.Equal(t, "8aadb1949ed5256c366e3581", m.Streams(epoch).Next(id).Events[0].Namespace.Version)
}
