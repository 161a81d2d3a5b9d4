package provision

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// model stores objects and carries out changes. Every decision is the real code's:
// whose an object is, which watch shows it, and what is to become of it.
type model struct {
	t *testing.T
	// p is never run, so it needs no client.
	p       *Provisioner
	stored  []*storedObject
	seen    index
	history []string
}

// storedObject has, beside the object, the truth about it, which the registry cannot see.
type storedObject struct {
	Ref
	json []byte
	// ours is true if the registry made it, or was given it.
	ours bool
	// offered is true if its maker gave it our labels and a name of the config, which hands it over.
	offered bool
	// hasData is true if its template says that it outlives its tenant.
	hasData bool
}

func newModel(t *testing.T, cfg config.Config) *model {
	t.Helper()
	p := New(nil, cfg, config.DefaultInstall(), zap.NewNop())
	return &model{t: t, p: p, seen: newIndex(p.rules)}
}

func (m *model) note(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf(format, args...))
}

func (m *model) broken(format string, args ...any) {
	m.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(m.history, "\n"))
}

func (m *model) find(ref Ref) *storedObject {
	if i := slices.IndexFunc(m.stored, func(s *storedObject) bool { return s.Ref == ref }); i >= 0 {
		return m.stored[i]
	}
	return nil
}

func (m *model) read(s *storedObject) body {
	empty, err := scheme.Scheme.New(s.Kind.gvk())
	require.NoError(m.t, err)
	require.NoError(m.t, json.Unmarshal(s.json, empty))
	return empty.(body) //nolint:forcetypeassert // Every kind of the simulation has metadata.
}

func (m *model) create(s *storedObject, full runtime.Object) {
	s.json, m.stored = toJSON(full), append(m.stored, s)
	m.show(s)
}

func (m *model) patch(s *storedObject, mergePatch []byte) {
	var err error
	s.json, err = jsonpatch.MergePatch(s.json, mergePatch)
	require.NoError(m.t, err)
	m.show(s)
}

func (m *model) delete(s *storedObject) {
	if len(m.read(s).GetFinalizers()) > 0 {
		m.patch(s, []byte(`{"metadata": {"deletionTimestamp": "2000-01-01T00:00:00Z"}}`))
		return
	}
	m.stored = slices.DeleteFunc(m.stored, func(other *storedObject) bool { return other == s })
	m.seen.set(s.Ref, nil)
}

// show passes an object through its watch, if it has one.
func (m *model) show(s *storedObject) {
	var shown *object
	if w := m.p.watchFor(s.Ref); w != nil {
		shown, _ = m.p.trim(w, m.read(s)).(*object)
	}
	m.seen.set(s.Ref, shown)
}

// anySource stands for the master and for the source of each copy.
func anySource(Ref) (body, error) {
	return &corev1.Secret{Data: map[string][]byte{fission.MasterField: []byte("secret")}}, nil
}

// converge takes the steps that Provisioner.converge would, but at most limit of them.
func (m *model) converge(g goal, due func(Change) bool, limit int) {
	var failed []group
	var notNeeded []Ref
	for range maxRounds {
		left := slices.DeleteFunc(m.p.rules.changes(g, m.seen.around(g.tenant)), func(c Change) bool { return slices.Contains(notNeeded, c.Ref) })
		batch := slices.DeleteFunc(firstSteps(left), func(c Change) bool { return !due(c) || slices.Contains(failed, c.group) })
		if len(batch) == 0 {
			return
		}
		for _, change := range batch {
			if limit--; limit < 0 {
				return
			}
			if s := m.find(change.Ref); s != nil && change.Action == Create {
				change.have = m.p.rules.recognize(s.Kind, m.read(s))
				change.Action = m.p.rules.toReach(change.want, change.have)
			}
			switch {
			case change.Action == "":
				notNeeded = append(notNeeded, change.Ref)
			case change.Action == Blocked, change.Action == Replace && change.have.deleting:
				failed = append(failed, change.group)
			default:
				m.write(change)
			}
		}
	}
}

// write judges a change by the truth, and then makes it.
func (m *model) write(change Change) {
	s := m.find(change.Ref)
	if change.Action != Create {
		m.note("    the registry will %s %s", change.Action, change.Ref)
		deletes := change.Action == Delete || change.Action == Replace
		if !s.ours && (!s.offered || change.Action != Update) {
			m.broken("the registry did not make %s", s.Ref)
		} else if deletes && s.hasData {
			m.broken("%s may contain data", s.Ref)
		}
	}
	signed := []metav1.ManagedFieldsEntry{{Manager: m.p.rules.install.Name}}
	switch change.Action {
	case Keep:
		m.patch(s, KeepPatch(""))
	case Unbind:
		m.patch(s, UnbindPatch(""))
	case Revert:
		patch, err := revertPatch(m.read(s))
		require.NoError(m.t, err)
		m.patch(s, patch)
	case Update:
		s.ours, s.hasData = true, slices.Contains(withData, s.Name)
		m.patch(s, m.updatePatch(s, change.want))
		m.patch(s, toJSON(document{"metadata": document{"managedFields": signed}}))
	case Delete, Replace:
		m.delete(s)
	case Create, Blocked:
	}
	if (change.Action == Create || change.Action == Replace) && m.find(change.Ref) == nil {
		full := change.want.body.DeepCopyObject().(body) //nolint:forcetypeassert // A copy has its original's type.
		full.SetNamespace(change.Namespace)
		full.SetManagedFields(signed)
		m.create(&storedObject{Ref: change.Ref, ours: true, hasData: slices.Contains(withData, change.Name)}, full)
	}
}

func (m *model) updatePatch(s *storedObject, want wanted) []byte {
	switch {
	case want.body == nil:
		return toJSON(document{"metadata": document{"labels": want.Labels()}})
	case want.once:
		return oncePatch("")
	}
	patch, err := mergePatch(s.Kind, m.read(s), want.body)
	require.NoError(m.t, err)
	return patch
}
