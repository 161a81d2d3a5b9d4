package provision_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// Two tenants that share a namespace come and go at random, while someone
// deletes their objects, the watches stall or break, and the registry restarts.
func TestRandomHistoryNeverTakesFromAServedTenant(t *testing.T) {
	cluster.SkipIfShort(t)
	random := rand.New(rand.NewPCG(1, 1))
	s := podsElsewhere(t)
	p, stalled := start(t, s), false
	tenants := []string{"default", functionsIn}
	served := map[string]bool{}

	for step := range 120 {
		tenant := tenants[random.IntN(len(tenants))]
		before := sharedUIDs(t)
		switch choice := random.IntN(20); {
		case choice < 7:
			t.Log(step, "provision", tenant, p.provision(tenant))
			served[tenant] = true
		case choice < 12:
			t.Log(step, "revoke", tenant, p.revoke(tenant))
			delete(served, tenant)
		case choice < 15 && len(before) > 0:
			victim := slices.Sorted(maps.Keys(before))[random.IntN(len(before))]
			t.Log(step, "delete", victim)
			if kind, name, _ := strings.Cut(victim, " "+functionsIn+"/"); kind == "ServiceAccount" {
				remove(t, account(functionsIn, name))
			} else {
				remove(t, binding(functionsIn, name))
			}
			continue
		case choice == 19:
			t.Log(step, "restart")
			p, stalled = start(t, s), false
		case !stalled:
			t.Log(step, "stall")
			p.wire.stall()
			stalled = true
		case choice == 18:
			t.Log(step, "break the watches")
			p.wire.breakWatches()
			stalled = false
		default:
			t.Log(step, "resume")
			p.wire.resume()
			stalled = false
		}

		after := sharedUIDs(t)
		for tenant := range served {
			for _, needed := range objectsOf[tenant] {
				if uid, existed := before[needed]; existed {
					require.Equal(t, uid, after[needed], "%s needs %s", tenant, needed)
				}
			}
		}
	}

	if stalled {
		p.wire.resume()
	}
	want := slices.Compact(slices.Sorted(slices.Values(slices.Concat(objectsOf["default"], objectsOf[functionsIn]))))
	await(t, "both tenants to be whole", func() bool {
		p.provision("default")
		p.provision(functionsIn)
		return slices.Equal(want, slices.Sorted(maps.Keys(tenantsOf(t))))
	})
	p.revoke("default")
	p.revoke(functionsIn)
	require.Empty(t, tenantsOf(t))
}

const withDataAndOwners = `
profiles:
  - name: data
    selector: tier=data
    objects:
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, annotations: {nsregistry.fission.io/prune: "false"}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {nsregistry.fission.io/sync: once}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {a: b}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owners}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: "${labels.team}"}]}
`

// Labels slip, the tenant copies and edits our objects, and the registry restarts and revokes.
func TestRandomHistoryKeepsDataAndEndsAccess(t *testing.T) {
	cluster.SkipIfShort(t)
	random, s := rand.New(rand.NewPCG(2, 2)), installed(t, withDataAndOwners)
	p, a := start(t, s), newTenant(t, map[string]string{"tier": "data", "team": "blue"})
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	// lasting holds the UID of each object that must never be deleted.
	lasting := map[provision.Ref]types.UID{}
	find := func(ref provision.Ref) *unstructured.Unstructured {
		found, _ := resourceOf(ref).Get(t.Context(), ref.Name, metav1.GetOptions{})
		return found
	}
	content := map[*provision.Kind]string{provision.ConfigMap: `{"data": {"a": "edited"}}`, provision.RoleBinding: `{"subjects": [{"kind": "Group", "name": "others"}]}`}
	owners, served := binding(a.name, "owners"), true

	for step := range 100 {
		victim := []provision.Ref{owners, configMap(a.name, "notes"), configMap(a.name, "settings"), configMap(a.name, "about")}[random.IntN(4)]
		switch choice, stored := random.IntN(10), find(victim); {
		case choice < 2:
			a.label(t, map[string]string{"tier": pick("data", "data", "other")})
		case choice < 4:
			a.label(t, map[string]string{"team": pick("blue", "red", "")})
		case choice == 4:
			served = !served
		case choice == 5:
			p = start(t, s)
		case stored == nil:
		case choice < 8:
			edit(t, victim, pick(`{"metadata": {"labels": null}}`, `{"metadata": {"labels": {"app.kubernetes.io/managed-by": "tool"}}}`,
				`{"metadata": {"annotations": {"nsregistry.fission.io/kept": "true"}}}`, content[victim.Kind]))
		case victim.Kind == provision.ConfigMap:
			copied := &unstructured.Unstructured{}
			copied.SetGroupVersionKind(stored.GroupVersionKind())
			copied.SetName(fmt.Sprint("copy-", step))
			copied.SetLabels(stored.GetLabels())
			copied.SetAnnotations(stored.GetAnnotations())
			copied, err := resourceOf(victim).Create(t.Context(), copied, metav1.CreateOptions{})
			require.NoError(t, err)
			lasting[configMap(a.name, copied.GetName())] = copied.GetUID()
		}

		var allowed []rbacv1.Subject
		if team := a.labels["team"]; served && a.labels["tier"] == "data" && team != "" {
			allowed = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: team}}
		}
		await(t, fmt.Sprint("access to follow the labels in step ", step), func() bool {
			// A restart forgets that the edits were a contest, which would slow the repairs.
			if result := p.attemptOrRevoke(a, served); len(result.Warnings) > 0 {
				p = start(t, s)
			}
			if find(owners) == nil {
				return allowed == nil
			}
			return slices.Equal(allowed, read[rbacv1.RoleBinding](t, owners).Subjects)
		})
		for _, ref := range []provision.Ref{configMap(a.name, "notes"), configMap(a.name, "settings")} {
			if stored := find(ref); stored != nil && lasting[ref] == "" {
				lasting[ref] = stored.GetUID()
			}
		}
		stored, err := anyKind.Resource(provision.ConfigMap.Resource()).Namespace(a.name).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		for ref, uid := range lasting {
			require.True(t, slices.ContainsFunc(stored.Items, func(o unstructured.Unstructured) bool { return o.GetUID() == uid }), "step %d deleted %s", step, ref)
		}
	}
	require.Greater(t, len(lasting), 4)
}

func (r *running) attemptOrRevoke(n *tenant, served bool) lifecycle.Provisioned {
	if served {
		return r.attemptWith(n.name, n.labels)
	}
	_, err := r.Revoke(r.t.Context(), n.name)
	return lifecycle.Provisioned{AccessErr: err}
}
