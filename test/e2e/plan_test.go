package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/plan"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// planRun runs plan with what the chart would give serve, and checks its exit code.
func planRun(t *testing.T, in *rig.Install, code int, flags ...string) rig.Result {
	t.Helper()
	result := rig.Run(t, proc.Command{
		Path: rig.Binary(t, rig.RegistryProgram),
		Args: slices.Concat([]string{"plan", "--kubeconfig", in.Kubeconfig, "--config", in.ConfigFile}, in.Flags(), flags),
		Env:  in.Env(),
	})
	require.Equal(t, code, result.Code, "%s%s", result.Stdout, result.Stderr)
	return result
}

// planRead returns each listed tenant's action, and the writes that the plan foretells.
func planRead(t *testing.T, in *rig.Install, flags ...string) (actions map[string]plan.Action, writes []string) {
	t.Helper()
	var document plan.Plan
	require.NoError(t, json.Unmarshal([]byte(planRun(t, in, 0, append(flags, "-o", "json")...).Stdout), &document))
	verbs := map[provision.Action]string{provision.Create: "create", provision.Update: "patch", provision.Delete: "delete"}
	resources := map[string]string{}
	for _, kind := range provision.Kinds() {
		resources[kind.String()] = kind.Resource().Resource
	}
	actions = map[string]plan.Action{}
	for _, tenant := range document.Tenants {
		actions[tenant.Name] = tenant.Action
		for _, object := range tenant.Objects {
			writes = append(writes, verbs[object.Action]+" "+resources[object.Kind]+" "+object.Namespace+"/"+object.Name)
		}
	}
	return actions, writes
}

// planWritesDone returns the registry's writes to tenants' objects, as planRead spells them.
func planWritesDone(in *rig.Install, since time.Time) (writes []string) {
	for _, request := range in.Writes(since) {
		if request.Resource != "namespaces" && request.Resource != "events" && request.Code < 300 {
			writes = append(writes, request.Verb+" "+request.Resource+" "+request.Namespace+"/"+request.Name)
		}
	}
	return writes
}

func TestPlanMatchesWhatServeThenDoes(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{Values: profileTiers})
	moved, dropped := in.Tenant("moved", rig.Labels{"tier": "large"}), in.Tenant("dropped", rig.Labels{"tier": "small"})
	drifted, same := in.Tenant("drifted"), in.Tenant("same")
	in.AwaitActive(moved, dropped, drifted, same)
	require.NoError(t, registry.Stop())
	added := in.Tenant("added", rig.Labels{"tier": "large"})
	in.Unlabel(dropped)
	require.NoError(t, in.Cluster.Client.RbacV1().RoleBindings(drifted).Delete(t.Context(), in.RoleName("router"), metav1.DeleteOptions{}))
	in.Upgrade("profiles: [{name: large, selector: tier=large, quota: {pods: 60}, networkPolicies: [{name: deny, spec: {}}]}]")

	began := time.Now()
	actions, foretold := planRead(t, in)

	assert.Empty(t, in.Writes(began))
	assert.Equal(t, map[string]plan.Action{added: plan.Add, moved: plan.Change, drifted: plan.Change, dropped: plan.Remove}, actions)
	assert.Len(t, foretold, 9+4+1+9)
	assert.Contains(t, planRun(t, in, 0).Stdout, strings.NewReplacer("$NS", moved, "$NAME", in.Name).Replace(`
change $NS (profile large)
  change  ResourceQuota $NS/$NAME
  delete  LimitRange $NS/$NAME
  create  NetworkPolicy $NS/$NAME-deny
  delete  NetworkPolicy $NS/$NAME-web

Tenants: 1 to add, 2 to change, 1 to remove, 2 unchanged
Objects: 11 to create, 1 to change, 11 to delete
`))

	registry.Restart()
	in.AwaitActive(added, drifted)
	awaitPart(in, moved, profilePart, partActive)
	in.AwaitRemoved(dropped)

	assert.ElementsMatch(t, foretold, planWritesDone(in, began))
	assert.Contains(t, planRun(t, in, 0).Stdout, "Tenants: 5 unchanged\nObjects: no change\n")
}

func TestPlanSaysWhenRemovalsWouldBeHeld(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{})
	tenants := in.Tenants("a", 3)
	in.AwaitActive(tenants...)
	require.NoError(t, registry.Stop())

	in.Unlabel(tenants[0])
	actions, _ := planRead(t, in, "--removal-strategy=track-only")
	assert.Equal(t, map[string]plan.Action{tenants[0]: plan.Hold}, actions)

	in.Upgrade("selector: $NAME.fission.io/manged=true")
	text := planRun(t, in, 0).Stdout
	assert.Contains(t, text, "hold "+tenants[1]+" (3 of 4 served namespaces are unselected")
	assert.Contains(t, text, "Tenants: 3 held, 1 unchanged\nObjects: no change\n")
	assert.Contains(t, text, "approve-removals")

	registry.Restart()
	awaitHeld(in, tenants...)
}

func TestAnEmptiedProfileListIsForetoldHeldAndLogged(t *testing.T) {
	cluster.SkipIfShort(t)
	in, registry, _ := running(t, rig.Options{Values: "profiles: [{name: all, quota: {pods: 5}}]"})
	tenants := in.Tenants("a", 4)
	in.AwaitActive(tenants...)
	require.NoError(t, registry.Stop())
	in.Upgrade("profiles: []")
	in.SetLabel(tenants[3], config.LabelSuspended, "true")

	text := planRun(t, in, 0).Stdout
	assert.Contains(t, text, "Tenants: 3 to change, 1 to suspend, 1 unchanged\nObjects: 4 to delete\n")
	assert.Contains(t, text, "note: so many tenants lose something that the brake would hold it")

	in.SetLabel(tenants[3], config.LabelSuspended, "")
	began := time.Now()
	registry.Restart()
	in.Await("the deletions to be held", func() error {
		if held := in.Summary().GetHeldCounts(); held["deletions_held"] != 4 {
			return fmt.Errorf("held are %v", held)
		}
		return nil
	})
	assert.Empty(t, planWritesDone(in, began))

	_, err := in.Admin.ApproveRemovals(t.Context(), &nsregistryv1.ApproveRemovalsRequest{Names: tenants})
	require.NoError(t, err)
	for _, tenant := range tenants {
		profileAwaitObjects(in, tenant)
		registry.AwaitLog(`"msg":"deleted","namespace":"` + tenant + `","object":"ResourceQuota ` + tenant)
	}
}

func TestPlanWarnsOfWhatWouldFail(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: "staticNamespaces: [$NAME-absent]"})
	a := in.Tenant("a")
	foreignBinding(t, in, a, in.RoleName("router"))

	text := planRun(t, in, 1).Stdout

	assert.Contains(t, text, "blocked RoleBinding "+a+"/"+in.RoleName("router"))
	assert.Contains(t, text, "warning: "+a+" would fail: RoleBinding "+a+"/"+in.RoleName("router")+" exists and is not this registry's")
	assert.Contains(t, text, "wait "+in.NameOf("absent"))
}

func TestPlanTakesTheStaticTenantsFromTheDeployment(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})

	result := cliRunner{t: t}.exits(0, "plan", "--kubeconfig="+in.Cluster.Kubeconfig, "--name="+in.Name, "--config="+in.ConfigFile)

	assert.Contains(t, result.Stdout, "Static:   "+in.Static+"\n")
}

func TestPlanWithoutAFileTakesTheInstallsConfig(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{Values: "standardQuota: {enabled: true}"})
	a := in.Tenant("a")

	result := cliRunner{t: t}.exits(0, "plan", "--kubeconfig="+in.Cluster.Kubeconfig, "--name="+in.Name)

	assert.Contains(t, result.Stdout, "ResourceQuota "+a+"/"+in.Name)
}

func TestPlanNamesWhatStopsIt(t *testing.T) {
	cluster.SkipIfShort(t)
	in := install(t, rig.Options{})
	file := filepath.Join(t.TempDir(), "new.yaml")
	require.NoError(t, os.WriteFile(file, []byte("profiles:\n  - name: a\n    qouta: standard\n"), 0o600))
	powerless, err := in.Cluster.KubeconfigFor(t.Context(), cluster.Account{Namespace: in.Namespace, Name: "powerless"})
	require.NoError(t, err)
	closed, err := proc.FreeAddress()
	require.NoError(t, err)
	elsewhere := *in.Cluster.Config
	elsewhere.Host = "https://" + closed
	unreachable, err := in.Cluster.WriteKubeconfig(&elsewhere)
	require.NoError(t, err)

	assert.Equal(t, "error: "+file+`:3:5: profiles[0].qouta: unknown key; did you mean "quota"?`+"\n", planRun(t, in, 2, "--config", file).Stderr)
	assert.Regexp(t, "error: cannot (list|get) ", planRun(t, in, 2, "--kubeconfig", powerless).Stderr, "whichever is refused first")
	assert.Contains(t, planRun(t, in, 2, "--kubeconfig", unreachable).Stderr, "connection refused")
}
