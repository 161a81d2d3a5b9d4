package config

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// file is the config file as written. A nil pointer or list keeps its default.
type file struct {
	Selector        *selector       `json:"selector"`
	Components      []fileComponent `json:"components"`
	Profiles        []fileProfile   `json:"profiles"`
	InternalAuth    InternalAuth    `json:"internalAuth"`
	EnsureNamespace EnsureNamespace `json:"ensureNamespace"`
}

type fileComponent struct {
	Name           string        `json:"name"`
	ServiceAccount *string       `json:"serviceAccount"`
	Required       *bool         `json:"required"`
	Stage          *int          `json:"stage"`
	PodNamespace   *PodNamespace `json:"podNamespace"`
}

type fileProfile struct {
	Name              string            `json:"name"`
	Selector          selector          `json:"selector"`
	Quota             quota             `json:"quota"`
	ContainerDefaults ContainerDefaults `json:"containerDefaults"`
	NetworkPolicies   []NetworkPolicy   `json:"networkPolicies"`
	Objects           []manifest        `json:"objects"`
	Copies            []Copy            `json:"copies"`

	NamespaceLabels      NamespaceMetadata `json:"namespaceLabels"`
	NamespaceAnnotations NamespaceMetadata `json:"namespaceAnnotations"`
}

type (
	selector string
	quota    corev1.ResourceList
	// manifest stands for a template, which is read from the document's typed content.
	manifest struct{}
)

const selectorExample = `a selector as kubectl -l takes it, such as "tier=small" or "tier in (small,large)"`

func (s selector) parse(at *field.Path) (labels.Selector, error) {
	parsed, err := labels.Parse(string(s))
	if err != nil {
		return nil, mismatch(at, selectorExample, string(s))
	}
	return parsed, nil
}

// read overrides the defaults with what the file gives.
func (c *Config) read(d *document, standard quota) (err error) {
	if d.node("kind") != d.top {
		return invalid(field.NewPath("kind"), "this is a Kubernetes manifest; give the config itself, which a ConfigMap holds under data")
	}
	var given file
	if err := d.decode(&given, standard); err != nil {
		return err
	}
	if at := field.NewPath("selector"); given.Selector != nil {
		if c.Selector, err = given.Selector.parse(at); err != nil {
			return err
		}
		if c.Selector.Empty() {
			return invalid(at, "is empty, which would make every namespace a tenant; leave it out to select %s=%s", ManagedLabel, ManagedValue)
		}
	}
	if given.Components != nil {
		if c.Components, err = readNamed(d, field.NewPath("components"), given.Components, func(c fileComponent) string { return c.Name }, readComponent); err != nil {
			return err
		}
	}
	if c.Profiles, err = readNamed(d, field.NewPath("profiles"), given.Profiles, func(p fileProfile) string { return p.Name }, d.readProfile); err != nil {
		return err
	}
	if err := c.checkNamespaceMetadata(field.NewPath("profiles")); err != nil {
		return err
	}
	c.InternalAuth, c.EnsureNamespace = given.InternalAuth, given.EnsureNamespace
	if err := c.InternalAuth.complete(field.NewPath("internalAuth")); err != nil {
		return err
	}
	return c.EnsureNamespace.check(field.NewPath("ensureNamespace"))
}

// readNamed reads a list whose items each need a name of their own.
func readNamed[Given, Read any](d *document, list *field.Path, items []Given, nameOf func(Given) string, read func(*field.Path, Given) (Read, error)) ([]Read, error) {
	var all []Read
	lines := map[string]int{}
	for i, item := range items {
		at, name := list.Index(i).Child("name"), nameOf(item)
		if name == "" {
			return nil, invalid(list.Index(i), `has no name; add a "name" key`)
		}
		if err := checkName(name); err != nil {
			return nil, invalid(at, "%v", err)
		}
		if line, used := lines[name]; used {
			return nil, invalid(at, "%s is already used on line %d; rename or remove one of them", quote(name), line)
		}
		lines[name] = d.node(at.String()).Line
		one, err := read(list.Index(i), item)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func readComponent(at *field.Path, given fileComponent) (Component, error) {
	base, known := Default().Component(given.Name)
	if !known {
		base = Component{ServiceAccount: "fission-" + given.Name, Stage: 1}
	}
	c := Component{
		Name:           given.Name,
		ServiceAccount: ptr.Deref(given.ServiceAccount, base.ServiceAccount),
		Required:       ptr.Deref(given.Required, base.Required),
		Stage:          ptr.Deref(given.Stage, base.Stage),
		PodNamespace:   ptr.Deref(given.PodNamespace, base.PodNamespace),
	}
	switch {
	// These would collide with a role or a part of the registry's own.
	case slices.Contains([]string{fission.Fetcher, fission.Builder, "provisioning"}, c.Name):
		return c, invalid(at.Child("name"), "%s is reserved; choose another name", quote(c.Name))
	case len(validation.IsDNS1123Subdomain(c.ServiceAccount)) > 0:
		return c, mismatch(at.Child("serviceAccount"), "the name of a ServiceAccount, without its namespace, such as fission-"+c.Name, c.ServiceAccount)
	case c.Stage < 0:
		return c, mismatch(at.Child("stage"), "0 or more", strconv.Itoa(c.Stage))
	case !slices.Contains([]PodNamespace{PodNamespaceNone, PodNamespaceFunction, PodNamespaceBuilder}, c.PodNamespace):
		return c, mismatch(at.Child("podNamespace"), `"function" or "builder"`, string(c.PodNamespace))
	}
	return c, nil
}

func (d *document) readProfile(at *field.Path, given fileProfile) (p Profile, err error) {
	p = Profile{
		Name: given.Name, Quota: corev1.ResourceList(given.Quota), Copies: given.Copies,
		NamespaceLabels: given.NamespaceLabels, NamespaceAnnotations: given.NamespaceAnnotations,
	}
	if p.Selector, err = given.Selector.parse(at.Child("selector")); err != nil {
		return p, err
	}
	if p.ContainerDefaults, err = given.ContainerDefaults.complete(at, p.Quota); err != nil {
		return p, err
	}
	policies := at.Child("networkPolicies")
	if p.NetworkPolicies, err = readNamed(d, policies, given.NetworkPolicies, func(p NetworkPolicy) string { return p.Name }, d.completePolicy); err != nil {
		return p, err
	}
	if p.Objects, err = d.readTemplates(at.Child("objects"), len(given.Objects)); err != nil {
		return p, err
	}
	return p, d.checkCopies(at.Child("copies"), p.Copies)
}
