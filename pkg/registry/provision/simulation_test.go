package provision

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

const simulatedConfig = `
internalAuth: {tenantSecret: keys}
components: [{name: router, serviceAccount: fission-router, required: true}]
profiles:
  - name: data
    selector: tier=data
    quota: {pods: 10}
    copies: [{kind: Secret, name: pull}]
    objects:
      - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim}, spec: {volumeName: "${namespace}"}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: notes, annotations: {nsregistry.fission.io/prune: "false"}}, data: {a: b}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {nsregistry.fission.io/sync: once}}}
      - {apiVersion: v1, kind: ConfigMap, metadata: {name: about}, data: {a: b}}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: owners}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: "${labels.team}"}]}
`

var (
	// withData names the templates above whose objects must never be deleted.
	withData = []string{"claim", "notes", "settings"}
	teams    = []string{"team-a", "team-b"}
)

// stranger is the group that tenants put into bindings.
const stranger = "others"

// selection is how far a tenant is on its way out.
type selection string

const (
	selected selection = "selected"
	// unselected waits for its removal, and forgotten does so under a new leader, which does not know its profile.
	unselected selection = "unselected"
	forgotten  selection = "unselected and forgotten"
	revoked    selection = "revoked"
)

type simulatedTenant struct {
	selection selection
	// selectedWith are the last labels that selected it.
	labels, selectedWith map[string]string
}

type simulation struct {
	*model
	random   *rand.Rand
	profiles []config.Profile
	tenants  map[string]*simulatedTenant
}

func pick[T any](s *simulation, choices ...T) T { return choices[s.random.IntN(len(choices))] }

// Labels slip, tenants copy our labels and edit our objects, and the config loses its profile. The
// registry must never delete what it did not make or what may contain data, and must always end access.
func TestSimulation(t *testing.T) {
	cfg, err := config.Parse("config.yaml", []byte(simulatedConfig), func(string) string { return "" })
	require.NoError(t, err)
	histories := uint64(500)
	if testing.Short() {
		histories = 200
	}
	for seed := range histories {
		if !t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { simulate(t, cfg, seed) }) {
			return
		}
	}
}

func simulate(t *testing.T, cfg config.Config, seed uint64) {
	s := &simulation{model: newModel(t, cfg), random: rand.New(rand.NewPCG(seed, 0)), profiles: cfg.Profiles}
	s.tenants = map[string]*simulatedTenant{config.DefaultTenant: {selection: selected}}
	for _, name := range teams {
		s.tenants[name] = &simulatedTenant{selection: selected, labels: map[string]string{"tier": "data", "team": "blue"}}
	}
	s.reconcile(true)
	for range 40 {
		pick(s, s.slipLabel, s.slipLabel, s.moveOn, s.swapConfig, s.copyLabels, s.takeName,
			s.edit, s.edit, s.edit, s.edit, s.catchUp, s.catchUp, s.stopHalfway)()
	}
	s.note("every team is revoked")
	for _, name := range teams {
		s.tenants[name].selection = revoked
	}
	s.reconcile(true)
}

func (s *simulation) slipLabel() {
	name, label := pick(s, teams...), pick(s, "tier=data", "tier=data", "tier=other", "team=blue", "team=red", "team=")
	s.note("%s gets the label %s", name, label)
	if key, value, _ := strings.Cut(label, "="); value == "" {
		delete(s.tenants[name].labels, key)
	} else {
		s.tenants[name].labels[key] = value
	}
}

func (s *simulation) moveOn() {
	name := pick(s, teams...)
	tenant := s.tenants[name]
	if tenant.selection == selected {
		tenant.selection, tenant.selectedWith = pick(s, unselected, forgotten, revoked), maps.Clone(tenant.labels)
	} else {
		tenant.selection = pick(s, selected, selected, revoked)
	}
	s.note("%s is %s", name, tenant.selection)
}

// swapConfig leaves the watches as they are, as the record of kinds does.
func (s *simulation) swapConfig() {
	s.p.rules.config.Profiles = pick(s, s.profiles, s.profiles, nil)
	s.note("the config has %d profiles", len(s.p.rules.config.Profiles))
}

// victim returns one of our objects in a team's namespace, or nil. The profile's are the likeliest.
func (s *simulation) victim() *storedObject {
	name := pick(s, "owners", "owners", "claim", "notes", "settings", "about", "", "")
	ours := slices.DeleteFunc(slices.Clone(s.stored), func(o *storedObject) bool {
		return !o.ours || o.Namespace == config.DefaultTenant || name != "" && o.Name != name
	})
	if len(ours) == 0 {
		return nil
	}
	return pick(s, ours...)
}

var controller = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "parent", UID: "1", Controller: new(true)}}

// copyLabels makes an object from one of ours, under another name, as people and operators do.
func (s *simulation) copyLabels() {
	original := s.victim()
	if original == nil {
		return
	}
	copied := s.read(original)
	copied.SetNamespace(pick(s, teams...))
	copied.SetName(fmt.Sprint("own-", len(s.history)))
	copied.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "tenant"}})
	copied.SetDeletionTimestamp(nil)
	copied.SetOwnerReferences(pick(s, nil, controller))
	// A whole copy of a template's binding is ours by rule, since it looks like a restored one.
	if pick(s, true, false) || original.Kind == RoleBinding && copied.GetOwnerReferences() == nil {
		copied.SetAnnotations(nil)
	}
	ref := Ref{original.Kind, copied.GetNamespace(), copied.GetName()}
	s.note("%s is copied to %s", original.Ref, ref)
	s.create(&storedObject{Ref: ref}, copied)
}

// takeName puts a tenant's own object in the place of a template's.
func (s *simulation) takeName() {
	original := s.victim()
	if original == nil || original.Kind.reserves(s.p.rules.install.Name, original.Name) {
		return
	}
	own, offered := s.read(original), pick(s, true, false)
	if s.delete(original); s.find(original.Ref) != nil {
		return
	}
	own.SetManagedFields(nil)
	own.SetAnnotations(nil)
	own.SetLabels(nil)
	if offered {
		own.SetLabels(s.p.rules.owner(original.Namespace).Labels())
	}
	s.note("%s is replaced by the tenant's own, with the labels %v", original.Ref, own.GetLabels())
	s.create(&storedObject{Ref: original.Ref, offered: offered}, own)
}

func (s *simulation) edit() {
	victim := s.victim()
	if victim == nil {
		return
	}
	label := func(key, value string) document {
		return document{"metadata": document{"labels": document{key: value}}}
	}
	annotate := func(key, value string) document {
		return document{"metadata": document{"annotations": document{key: value}}}
	}
	edits := []document{
		{"metadata": document{"labels": nil}},
		label(config.LabelManagedBy, "a-tool"),
		label(config.LabelInstance, "a-tool"),
		label(config.LabelTenant, pick(s, "team-a", "team-b", config.DefaultTenant)),
		annotate(config.AnnotationKept, "true"),
		{"metadata": document{"annotations": nil}},
		{"metadata": document{"ownerReferences": controller}},
	}
	switch victim.Kind {
	case RoleBinding:
		edits = append(edits, document{"subjects": []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: stranger}}},
			document{"metadata": document{"finalizers": []string{"example.com/wait"}}},
			annotate(config.AnnotationPrune, "false"), annotate(config.AnnotationSync, config.SyncOnce))
	case ConfigMap:
		edits = append(edits, document{"data": document{"a": "edited"}}, document{"immutable": true})
	}
	patch := toJSON(pick(s, edits...))
	s.note("%s is patched with %s", victim.Ref, patch)
	s.patch(victim, patch)

	switch edited := s.read(victim); {
	case len(edited.GetOwnerReferences()) > 0 && victim.Kind != RoleBinding && !victim.Kind.reserves(s.p.rules.install.Name, victim.Name):
		victim.ours, victim.offered = false, false // Another controller has taken it.
	case len(edited.GetAnnotations()) == 0 && victim.Kind == ConfigMap:
		victim.hasData = false // Only an annotation keeps this kind, so it is not kept until that is repaired.
	}
}

// attempt works on one tenant, as Provision or Revoke would.
func (s *simulation) attempt(name string, graceOver bool, limit int) {
	tenant := s.tenants[name]
	request := lifecycle.Provisioning{Name: name, Labels: tenant.labels, Attempted: true}
	switch tenant.selection {
	case revoked:
		s.converge(goal{tenant: name}, func(Change) bool { return true }, limit)
		return
	case unselected:
		request.Unselected, request.Labels, request.CurrentLabels = true, tenant.selectedWith, tenant.labels
	case forgotten:
		request.Unselected, request.Labels, request.CurrentLabels = true, nil, tenant.labels
	case selected:
	}
	s.converge(s.p.rules.goal(request, anySource), func(c Change) bool { return !c.Action.Prunes() || graceOver || request.Prunes(c.surplus()) }, limit)
}

func (s *simulation) stopHalfway() {
	name := pick(s, teams...)
	s.note("the registry begins to work on %s", name)
	s.attempt(name, true, s.random.IntN(5))
}

func (s *simulation) catchUp() { s.reconcile(pick(s, true, false)) }

func (s *simulation) reconcile(graceOver bool) {
	s.note("the registry works on every tenant; the grace is over: %t", graceOver)
	for _, name := range append(slices.Clone(teams), config.DefaultTenant) {
		s.attempt(name, graceOver, math.MaxInt)
	}
	s.checkAccess(graceOver)
}

// checkAccess looks at every binding that we made, whatever has become of its labels and annotations.
func (s *simulation) checkAccess(graceOver bool) {
	for _, o := range s.stored {
		if o.Kind != RoleBinding || !o.ours {
			continue
		}
		tenant := s.tenants[o.Namespace]
		binding, _ := s.read(o).(*rbacv1.RoleBinding)
		// One of Fission's that is labelled for default looks like a leftover of its pod namespace, and waits as such.
		if o.Name != "owners" && binding.Labels[config.LabelTenant] == config.DefaultTenant && !graceOver {
			continue
		}
		for _, subject := range binding.Subjects {
			given := subject.Kind == rbacv1.ServiceAccountKind
			if o.Name == "owners" {
				given = len(s.p.rules.config.Profiles) > 0 && tenant.labels["tier"] == "data" && tenant.labels["team"] == subject.Name
			}
			if !given || tenant.selection == revoked {
				s.broken("%s still gives %s access", o.Ref, subject.Name)
			}
		}
	}
}
