package e2e

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// cliForTenants is cliFor with the administrator's kubeconfig, to label with.
func cliForTenants(t *testing.T, in *rig.Install) cliRunner {
	t.Helper()
	cli := cliFor(t, in)
	cli.env = append(cli.env, "KUBECONFIG="+in.Cluster.Kubeconfig)
	return cli
}

// cliLabels returns nil for a namespace that does not exist.
func cliLabels(t *testing.T, in *rig.Install, name string) map[string]string {
	t.Helper()
	namespace, err := in.Cluster.Client.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(t, err)
	return namespace.Labels
}

func TestCLITakesATenantThroughItsLife(t *testing.T) {
	in, _, subscribers := running(t, rig.Options{})
	cli := cliForTenants(t, in)
	a, b := in.NameOf("a"), in.Unlabelled("b", rig.Labels{"team": "blue"})
	dryThenReal := func(effect string, args ...string) string {
		t.Helper()
		before := cliLabels(t, in, a)
		preview := cli.ok(append(args, "--dry-run")...)
		assert.Contains(t, preview, "(dry run)")
		assert.Contains(t, preview, effect)
		assert.Equal(t, before, cliLabels(t, in, a))
		return cli.ok(args...)
	}

	onboarded := dryThenReal("starts pods", "onboard", a, b, "--label", "tier=small")
	assert.Contains(t, onboarded, "namespace/"+a+" created with "+in.LabelKey+"=true tier=small\n")
	assert.Contains(t, onboarded, a+" is active\n"+b+" is active\n")
	assert.Equal(t, "blue", cliLabels(t, in, b)["team"])
	assert.Equal(t, []string{a, b, in.Static}, subscribers.Router.Namespaces())
	assert.Equal(t, "namespace/"+a+" unchanged\n"+a+" is active\n", cli.ok("onboard", a))

	assert.Contains(t, dryThenReal("With no grace, its functions and triggers stop", "suspend", a), a+" is suspended\n")
	assert.Equal(t, []string{b, in.Static}, subscribers.Router.Namespaces())
	assert.Equal(t, accessObjects(in, a), in.Objects(a))
	assert.Contains(t, cli.ok("status"), "2 active, 1 suspended")
	assert.Equal(t, a+"\n", cli.ok("list", "--phase", "suspended", "-o", "name"))
	assert.Contains(t, cli.ok("describe", a), "nsregistry resume "+a)
	assert.Equal(t, "2 namespaces active\n", cli.ok("wait", "--all"))
	assert.Equal(t, a+" is suspended\n", cli.ok("wait", a, "--for", "suspended"))
	assert.Contains(t, cli.exits(1, "onboard", a).Stderr, "nsregistry resume "+a)

	assert.Contains(t, dryThenReal("starts its pods again", "resume", a), a+" is active\n")
	assert.NotContains(t, cliLabels(t, in, a), config.LabelSuspended)

	assert.Contains(t, dryThenReal("After a grace of 100ms", "offboard", a), a+" is removed\n")
	assert.Empty(t, in.Objects(a))
	assert.Equal(t, "small", cliLabels(t, in, a)["tier"])
	assert.NotContains(t, cli.ok("describe", a), in.LabelKey+"=true", "a dropped label is not shown")
	requireOps(t, subscribers, a, rig.Add, rig.Remove, rig.Add, rig.Remove)
}

func TestCLIChangesNothingIfOneNameIsRefused(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, _ := running(t, rig.Options{})
	cli := cliForTenants(t, in)
	fresh, tenant, plain := in.NameOf("fresh"), in.Tenant("tenant"), in.Unlabelled("plain")
	before := cliLabels(t, in, tenant)

	for refusal, args := range map[string][]string{
		"kube-system: it is protected":               {"onboard", fresh, "kube-system"},
		"does not meet the selector's":               {"onboard", fresh, "--label", in.LabelKey + "=false"},
		"take it out of the chart's staticNamespace": {"offboard", tenant, in.Static},
		fresh + ": there is no such namespace":       {"offboard", tenant, fresh},
		"only a labelled tenant can be suspended":    {"suspend", tenant, in.Static},
		plain + ": it is no tenant":                  {"suspend", tenant, plain},
	} {
		result := cli.exits(1, args...)
		assert.Contains(t, result.Stderr, refusal)
		assert.Empty(t, result.Stdout)
	}
	assert.Nil(t, cliLabels(t, in, fresh))
	assert.Equal(t, before, cliLabels(t, in, tenant))
}

func TestCLIUnderstandsASelectorOfSeveralRequirements(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: `selector: "$NAME-plan in (free,paid),$NAME-team,!$NAME-legacy"`})
	in.Serve()
	in.SubscribeAll()
	cli := cliForTenants(t, in)
	plan, team := in.Name+"-plan", in.Name+"-team"
	a := in.Unlabelled("a", rig.Labels{in.Name + "-legacy": "yes", team: "blue"})

	var document struct {
		Changes []struct {
			SetLabels    map[string]string
			RemoveLabels []string
		}
		Namespaces []struct{ Phase string }
	}
	require.NoError(t, json.Unmarshal([]byte(cli.ok("onboard", a, "--label", plan+"=paid", "-o", "json")), &document))
	assert.Equal(t, map[string]string{plan: "paid"}, document.Changes[0].SetLabels)
	assert.Equal(t, []string{in.Name + "-legacy"}, document.Changes[0].RemoveLabels)
	assert.Equal(t, "PHASE_ACTIVE", document.Namespaces[0].Phase)

	assert.Contains(t, cli.exits(1, "offboard", a).Stderr, "choose one with --label: ")
	assert.Contains(t, cli.ok("offboard", a, "--label", plan+"-"), a+" is removed")
	assert.Equal(t, "blue", cliLabels(t, in, a)[team])
}

func TestCLIOnboardShowsWhatItWaitsFor(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	in.Serve()
	a := in.NameOf("a")
	onboard := cliForTenants(t, in).start(in, "onboard", a)
	cliAwaitOutput(in, onboard, a+`: waiting for .*router`)

	in.SubscribeAll()
	code, err := onboard.Wait(t.Context())
	require.NoError(t, err)
	assert.Zero(t, code, onboard.Log())
}

func TestCLIShowsAndApprovesHeldSuspensions(t *testing.T) {
	cluster.SkipIfShort(t)
	in, _, subscribers := running(t, rig.Options{})
	cli := cliForTenants(t, in)
	tenants := in.Tenants("a", 6)
	in.AwaitActive(tenants...)

	assert.Contains(t, cli.exits(1, append([]string{"suspend"}, tenants...)...).Stderr, "hint: nsregistry approve-removals ")
	held := in.Summary().GetHeldRemovals()
	require.NotEmpty(t, held)
	assert.Contains(t, cli.ok("status"), "The suspension of "+held[0])
	assert.Regexp(t, cliRow(held[0], "Active,SuspensionHeld"), cli.ok("list"))
	assert.Contains(t, cli.ok("describe", held[0]), "To suspend it:")

	assert.Contains(t, cli.ok("approve-removals", "--all", "--confirm"), "Once approved, these are suspended")
	cli.ok(append([]string{"wait", "--for", "suspended"}, tenants...)...)
	assert.Equal(t, []string{in.Static}, subscribers.Router.Namespaces())
}
