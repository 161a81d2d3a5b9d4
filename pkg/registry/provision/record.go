package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Scope is the objects of a kind, or those of one name. Copies go by name,
// since the registry may read no other Secret.
type Scope struct {
	Kind *Kind
	Name string
}

// String gives, for example, "v1 Secret pull-secret", which is how it is recorded.
func (s Scope) String() string {
	return strings.TrimSpace(s.Kind.apiVersion + " " + s.Kind.name + " " + s.Name)
}

func (s Scope) key() string {
	return strings.TrimSuffix(s.Kind.gvk().GroupKind().String()+"_"+s.Name, "_")
}

// scopes returns what the config's keys, copies and templates make.
func (r rules) scopes() []Scope {
	var scopes []Scope
	if name := tenantSecrets[r.config.InternalAuth.TenantSecret]; name != "" {
		scopes = append(scopes, Scope{Secret, name})
	}
	for _, profile := range r.config.Profiles {
		for _, c := range profile.Copies {
			scopes = appendNew(scopes, Scope{copyKinds[c.Kind], c.As})
		}
		for _, template := range profile.Objects {
			scopes = appendNew(scopes, Scope{Kind: r.kindOf(template)})
		}
		if len(pullSecretsOf(&profile)) > 0 || slices.ContainsFunc(profile.Objects, config.Template.IsDefaultAccount) {
			scopes = appendNew(scopes, Scope{ServiceAccount, config.DefaultAccount})
		}
		for _, kind := range []*Kind{NamespaceLabel, NamespaceAnnotation} {
			if len(kind.valuesIn(&profile)) > 0 {
				scopes = appendNew(scopes, Scope{Kind: kind})
			}
		}
	}
	return scopes
}

// RecordName names the ConfigMap, in the install's namespace, that records the
// scopes in use. By it, what has left the config is still found and pruned.
func RecordName(install config.Install) string { return install.Name + "-kinds" }

// Recorded returns the scopes in that ConfigMap.
func Recorded(record *corev1.ConfigMap) []Scope { return newKindSet().recorded(record) }

func (set kindSet) recorded(record *corev1.ConfigMap) []Scope {
	var scopes []Scope
	for _, key := range slices.Sorted(maps.Keys(record.Data)) {
		if words := strings.Fields(record.Data[key]); len(words) == 2 || len(words) == 3 {
			scopes = appendNew(scopes, Scope{set.add(schema.FromAPIVersionAndKind(words[0], words[1])), strings.Join(words[2:], "")})
		}
	}
	return scopes
}

// readRecord returns one with no name if there is none.
func (p *Provisioner) readRecord(ctx context.Context) (*corev1.ConfigMap, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	install := p.rules.install
	record, err := p.client.CoreV1().ConfigMaps(install.Namespace).Get(ctx, RecordName(install), metav1.GetOptions{})
	if _, missing := kube.Missing(err, ConfigMap.plural); missing {
		return &corev1.ConfigMap{}, nil
	}
	return record, p.recordError("get", err)
}

func (p *Provisioner) recordError(verb string, err error) error {
	if err == nil {
		return nil
	}
	ref := Ref{ConfigMap, p.rules.install.Namespace, RecordName(p.rules.install)}
	return (&requestError{verb, ref, err}).explain(nil)
}

// retiredScopes returns those that the record has and the config has not.
func (p *Provisioner) retiredScopes(ctx context.Context) ([]Scope, error) {
	record, err := p.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	current := p.rules.scopes()
	return slices.DeleteFunc(maps.Clone(p.rules.kinds).recorded(record), func(s Scope) bool {
		return slices.Contains(current, s) || slices.Contains(current, Scope{Kind: s.Kind})
	}), nil
}

// updateRecord brings the record up to date once, when the registry first acts.
// Callers share one attempt, and each stops waiting when its own ctx ends.
func (p *Provisioner) updateRecord(ctx context.Context) error {
	if p.recorded.Load() {
		return nil
	}
	attempt := p.recording.DoChan("", func() (any, error) {
		// The first caller may be interrupted while others still wait.
		err := p.writeRecord(context.WithoutCancel(ctx))
		p.recorded.CompareAndSwap(false, err == nil)
		return nil, err
	})
	select {
	case result := <-attempt:
		return result.Err
	case <-ctx.Done():
		return p.recordError("get", ctx.Err())
	}
}

// dropPrunedScopes takes a retired scope out of the record when its last object has gone.
// The chart's next upgrade then withdraws the right to it.
func (p *Provisioner) dropPrunedScopes(ctx context.Context, result outcome) {
	if len(result.deleted)+len(result.kept) == 0 {
		return
	}
	newly := false
	for _, w := range p.allWatches() {
		if w.retired && !w.pruned.Load() && p.isEmpty(w) {
			newly = !w.pruned.Swap(true) || newly
		}
	}
	if !newly {
		return
	}
	if err := p.writeRecord(ctx); err != nil {
		p.log.Info("cannot drop the pruned kinds from the record", zap.Error(err))
	}
}

func (p *Provisioner) isEmpty(w *watch) bool {
	return w.listed.Load() && !p.view.hasOurs(p.covers(w))
}

// writeRecord adds the config's scopes, and drops the retired ones that have nothing left.
func (p *Provisioner) writeRecord(ctx context.Context) error {
	current := p.rules.scopes()
	if len(current) == 0 && !slices.ContainsFunc(p.allWatches(), func(w *watch) bool { return w.retired }) {
		return nil
	}
	record, err := p.readRecord(ctx)
	if err != nil {
		return err
	}
	added, changes := map[string]string{}, map[string]*string{}
	for _, scope := range current {
		if record.Data[scope.key()] != scope.String() {
			added[scope.key()], changes[scope.key()] = scope.String(), new(scope.String())
		}
	}
	for _, w := range p.allWatches() {
		if record.Data[w.key()] == "" || slices.Contains(current, w.Scope) || w.namespace != "" {
			continue
		}
		if !w.optional || p.isEmpty(w) {
			changes[w.key()] = nil
		}
	}

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	install := p.rules.install
	records := p.client.CoreV1().ConfigMaps(install.Namespace)
	switch {
	case len(changes) == 0:
	case record.Name == "":
		labels := map[string]string{config.LabelManagedBy: config.ManagedBy, config.LabelInstance: install.Name}
		meta := metav1.ObjectMeta{Name: RecordName(install), Labels: labels, Annotations: config.Annotations()}
		_, err = records.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: added}, metav1.CreateOptions{FieldManager: install.Name})
		err = p.recordError("create", err)
	default:
		_, err = records.Patch(ctx, record.Name, types.MergePatchType, toJSON(document{"data": changes}), metav1.PatchOptions{FieldManager: install.Name})
		err = p.recordError("patch", err)
	}
	if err != nil && len(added) > 0 {
		return err
	} else if err != nil {
		p.log.Info("cannot drop the pruned kinds from the record", zap.Error(err))
	}
	return nil
}

// Unprunable warns of each scope that has left the config and may no longer be read.
func (p *Provisioner) Unprunable() []lifecycle.Warning {
	var warnings []lifecycle.Warning
	install := p.rules.install
	for _, scope := range p.unreadable() {
		objects := fmt.Sprintf("%s -A -l %s", scope.Kind.Resource().GroupResource(), install.Selector())
		// Unlike a copy, the object of a template may hold data.
		step := "list them with: kubectl get " + objects + "; delete those that no tenant needs"
		if scope.Name != "" {
			step = "run: kubectl delete " + objects + " --field-selector metadata.name=" + scope.Name
		}
		warnings = append(warnings, lifecycle.Warning{
			Code: lifecycle.CodeCannotPrune, Object: scope.String(),
			Message: fmt.Sprintf("%s has left the config, and the right to it has gone, so what tenants have of it cannot be pruned", scope),
			Fix: fmt.Sprintf("%s; then remove the key %s from the ConfigMap %s/%s, and restart the registry",
				step, scope.key(), install.Namespace, RecordName(install)),
		})
	}
	return warnings
}

func (p *Provisioner) unreadable() []Scope {
	var scopes []Scope
	for _, w := range p.allWatches() {
		if w.retired && !w.listed.Load() && kube.RefusedByRBAC(w.problem()) {
			scopes = append(scopes, w.Scope)
		}
	}
	return scopes
}
