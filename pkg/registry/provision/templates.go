package provision

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

func (r rules) kindOf(template config.Template) *Kind { return r.kinds[template.Kind.GroupKind()] }

// addTemplates appends the profile's rendered objects to the tenant's others.
func (r rules) addTemplates(all []wanted, tenant string, labels map[string]string, profile *config.Profile) []wanted {
	for _, template := range profile.Objects {
		rendered, err := r.render(template, tenant, labels)
		if err == nil && findWanted(all, rendered.Ref).object != nil {
			err = failure(lifecycle.CodeObjectInvalid, "rename the template, or change the label in its name",
				"the template of %s %s gives %s, which the registry makes already", rendered.Kind, template.Name, rendered.Ref)
		}
		if err != nil {
			rendered = r.unavailable(tenant, Ref{r.kindOf(template), tenant, template.Name}, err)
			rendered.template = true
		}
		all = append(all, rendered)
	}
	return all
}

// templateBindings returns the bindings that labels give an unselected tenant. It is about
// to leave, so a label that has gone is no failure.
func (r rules) templateBindings(tenant string, labels map[string]string) []wanted {
	profile := r.config.ProfileFor(tenant, labels)
	if profile == nil {
		return nil
	}
	return slices.DeleteFunc(r.addTemplates(r.access(tenant), tenant, labels, profile), func(w wanted) bool { return !w.templateBinding() || w.err != nil })
}

func labelMissing(tenant string, err error) error {
	missing, ok := errors.AsType[*config.MissingLabelError](err)
	if !ok {
		return err
	}
	fix := fmt.Sprintf("add it with: kubectl label namespace %s %s=VALUE", tenant, missing.Label)
	return &lifecycle.Failure{Code: lifecycle.CodeLabelMissing, Err: err, Fix: fix}
}

func (r rules) render(template config.Template, tenant string, labels map[string]string) (wanted, error) {
	rendered, err := template.Render(tenant, labels)
	if err != nil {
		return wanted{}, labelMissing(tenant, err)
	}
	invalid := func(why string) error {
		return failure(lifecycle.CodeObjectInvalid, "correct the template, or the labels that it uses", "the template of %s %s %s", template.Kind.Kind, template.Name, why)
	}
	if name := rendered.GetName(); name == "" || len(path.IsValidPathSegmentName(name)) > 0 {
		return wanted{}, invalid(fmt.Sprintf("gives the name %q", name))
	}
	rendered.SetAnnotations(merged(ourAnnotations, rendered.GetAnnotations(), map[string]string{annotationFields: fieldsOf(rendered.Object)}))
	rendered.SetLabels(merged(rendered.GetLabels(), r.install.Labels(tenant)))

	// Its Go type spells a built-in kind as the API server will, and is sent as protobuf.
	var full body = rendered
	if typed, err := scheme.Scheme.New(template.Kind); err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(rendered.Object, typed)
		if full, _ = typed.(body); err != nil || full == nil {
			return wanted{}, invalid(fmt.Sprintf("is not valid for this tenant: %v", err))
		}
	}
	// A platform adds pull secrets of its own to every account, so only the listed ones are ours.
	if account, ok := full.(*corev1.ServiceAccount); ok && len(account.ImagePullSecrets) > 0 {
		var names []string
		for _, secret := range account.ImagePullSecrets {
			names = append(names, secret.Name)
		}
		account.Annotations[annotationPullSecrets] = strings.Join(names, " ")
	}
	// The API server would refuse the update, and so leave the old subjects their access.
	if binding, ok := full.(*rbacv1.RoleBinding); ok {
		if i := slices.IndexFunc(binding.Subjects, hasInvalidName); i >= 0 {
			return wanted{}, invalid(fmt.Sprintf("gives a %s the name %q", binding.Subjects[i].Kind, binding.Subjects[i].Name))
		}
	}
	return want(r.kindOf(template), full), nil
}

func hasInvalidName(s rbacv1.Subject) bool {
	return s.Name == "" || s.Kind == rbacv1.ServiceAccountKind && len(validation.IsDNS1123Subdomain(s.Name)) > 0
}

// renderSample renders a template with a made-up value for each variable.
func renderSample(template config.Template) *unstructured.Unstructured {
	const value = "${sample}"
	for labels := map[string]string{}; ; {
		rendered, err := template.Render(value, labels)
		missing, ok := errors.AsType[*config.MissingLabelError](err)
		if !ok {
			return rendered
		}
		labels[missing.Label] = value
	}
}

// Check refuses a template or a copy that has the name of another object of the
// registry's. It also refuses two versions of a kind, whose watches would see the same objects.
func Check(cfg config.Config, install config.Install) error {
	const tenant = "tenant"
	r := newRules(cfg, install)
	for _, profile := range cfg.Profiles {
		taken := []Ref{{Secret, tenant, fission.KeysSecret}, {Secret, tenant, fission.MasterSecret}, {LimitRange, tenant, install.Name}, {ResourceQuota, tenant, install.Name}}
		for _, own := range append(r.access(tenant), r.bounds(tenant, &profile)...) {
			taken = append(taken, own.Ref)
		}
		take := func(position string, kind *Kind, name string) error {
			if slices.Contains(taken, Ref{kind, tenant, name}) {
				return fmt.Errorf("%s: the registry already makes the %s %q; choose another name", position, kind, name)
			}
			taken = append(taken, Ref{kind, tenant, name})
			return nil
		}
		for _, c := range profile.Copies {
			if source := (Ref{copyKinds[c.Kind], install.Namespace, c.Name}); source.holdsKeys() || source == r.master() {
				return fmt.Errorf("%s: %s would let every tenant sign as Fission; copy another Secret", c.Position, c.Name)
			}
			if err := take(c.Position, copyKinds[c.Kind], c.As); err != nil {
				return err
			}
		}
		for _, template := range profile.Objects {
			kind := r.kindOf(template)
			if kind.gvk() != template.Kind {
				return fmt.Errorf("%s: the kind %s is in use as %s; give that apiVersion here too", template.Position, kind, kind.apiVersion)
			}
			if err := take(template.Position, kind, template.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
