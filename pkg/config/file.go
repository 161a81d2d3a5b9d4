package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

// reservedNames would collide with a role or a part of the registry's own.
var reservedNames = []string{Fetcher, Builder, "provisioning"}

// readDocument overrides the defaults with what the file gives.
func (c *Config) readDocument(data []byte, standardQuota corev1.ResourceList) error {
	top, err := parse(data)
	if err != nil {
		return err
	}
	if at := top.key("kind"); !at.absent() {
		return at.errorf("this is a Kubernetes manifest; give the config itself, which a ConfigMap holds under data")
	}
	var d decoder
	var file struct {
		Selector   deferred   `json:"selector"`
		Components []deferred `json:"components"`
		Profiles   []deferred `json:"profiles"`
	}
	if err := decode(&d, top, &file); err != nil {
		return err
	}

	if at := top.key("selector"); !at.absent() {
		if c.Selector, err = readSelector(at); err != nil {
			return err
		}
		if c.Selector.Empty() {
			return at.errorf("is empty, which would make every namespace a tenant; leave it out to select %s=%s", ManagedLabel, ManagedValue)
		}
	}

	if file.Components != nil {
		c.Components = nil
	}
	list, names := top.key("components"), uniqueNames{}
	for i := range file.Components {
		component, err := d.component(list.index(i), names)
		if err != nil {
			return err
		}
		c.Components = append(c.Components, component)
	}

	list, names = top.key("profiles"), uniqueNames{}
	for i := range file.Profiles {
		profile, err := d.profile(list.index(i), names, standardQuota)
		if err != nil {
			return err
		}
		c.Profiles = append(c.Profiles, profile)
	}
	return nil
}

func readSelector(at place) (labels.Selector, error) {
	if at.absent() {
		return labels.Everything(), nil
	}
	const example = `a selector as kubectl -l takes it, such as "tier=small" or "tier in (small,large)"`
	text, err := scalar(at, example)
	if err != nil {
		return nil, err
	}
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, at.mismatch(example)
	}
	return selector, nil
}

// uniqueNames holds the line of each name that a list has used.
type uniqueNames map[string]int

func (u uniqueNames) add(item place, name string) error {
	at := item.key("name")
	if name == "" {
		return item.errorf(`has no name; add a "name" key`)
	}
	if err := checkName(name); err != nil {
		return at.errorf("%w", err)
	}
	if line, used := u[name]; used {
		return at.errorf("%s is already used on line %d; rename or remove one of them", quote(name), line)
	}
	u[name] = at.line
	return nil
}

func (d *decoder) component(at place, names uniqueNames) (Component, error) {
	// The name decides the defaults, so the entry is read twice.
	var given Component
	if err := decode(d, at, &given); err != nil {
		return Component{}, err
	}
	if err := names.add(at, given.Name); err != nil {
		return Component{}, err
	}
	if slices.Contains(reservedNames, given.Name) {
		return Component{}, at.key("name").errorf("%s is reserved; choose another name", quote(given.Name))
	}
	component, known := Default().Component(given.Name)
	if !known {
		component = Component{ServiceAccount: "fission-" + given.Name, Stage: 1}
	}
	if err := decode(d, at, &component); err != nil {
		return Component{}, err
	}

	if len(validation.IsDNS1123Subdomain(component.ServiceAccount)) > 0 {
		return Component{}, at.key("serviceAccount").mismatch("the name of a ServiceAccount, without its namespace, such as fission-" + component.Name)
	}
	if component.Stage < 0 {
		return Component{}, at.key("stage").mismatch("0 or more")
	}
	switch component.PodNamespace {
	case PodNamespaceNone, PodNamespaceFunction, PodNamespaceBuilder:
		return component, nil
	default:
		return Component{}, at.key("podNamespace").mismatch(`"function" or "builder"`)
	}
}

func (d *decoder) profile(at place, names uniqueNames, standardQuota corev1.ResourceList) (Profile, error) {
	var given struct {
		Name              string            `json:"name"`
		Selector          deferred          `json:"selector"`
		Quota             deferred          `json:"quota"`
		ContainerDefaults ContainerDefaults `json:"containerDefaults"`
		NetworkPolicies   []NetworkPolicy   `json:"networkPolicies"`
	}
	if err := decode(d, at, &given); err != nil {
		return Profile{}, err
	}
	if err := names.add(at, given.Name); err != nil {
		return Profile{}, err
	}
	selector, err := readSelector(at.key("selector"))
	if err != nil {
		return Profile{}, err
	}
	quota, err := d.quota(at.key("quota"), standardQuota)
	if err != nil {
		return Profile{}, err
	}

	if err := checkResources(at.key("containerDefaults").key("requests"), given.ContainerDefaults.Requests, containerResources); err != nil {
		return Profile{}, err
	}
	if err := checkResources(at.key("containerDefaults").key("limits"), given.ContainerDefaults.Limits, containerResources); err != nil {
		return Profile{}, err
	}
	defaults := given.ContainerDefaults.completed(quota)
	if err := defaults.checkFit(at, quota); err != nil {
		return Profile{}, err
	}

	policies, policyNames := at.key("networkPolicies"), uniqueNames{}
	for i := range given.NetworkPolicies {
		policy := &given.NetworkPolicies[i]
		if err := policyNames.add(policies.index(i), policy.Name); err != nil {
			return Profile{}, err
		}
		if err := completePolicy(policies.index(i).key("spec"), &policy.Spec); err != nil {
			return Profile{}, err
		}
	}
	return Profile{Name: given.Name, Selector: selector, Quota: quota, ContainerDefaults: defaults, NetworkPolicies: given.NetworkPolicies}, nil
}

func (d *decoder) quota(at place, standard corev1.ResourceList) (corev1.ResourceList, error) {
	switch {
	case at.absent() && at.node != nil && at.node.Value == "":
		// Likelier a lost indent than a wish for tenants without bounds.
		return nil, at.errorf("has no value; indent its resources below it, or remove the key")
	case at.absent():
		return nil, nil
	case at.is(yaml.ScalarNode) && strings.TrimSpace(at.node.Value) == "standard":
		return standard, nil
	case !at.is(yaml.MappingNode):
		return nil, at.mismatch(`"standard", or resources with their bounds such as {pods: 30}`)
	}
	for _, wrapper := range []string{"hard", "spec", "requests", "limits"} {
		if nested := at.key(wrapper); nested.is(yaml.MappingNode) {
			return nil, nested.errorf("a quota is one flat map; put keys such as pods and requests.cpu directly under quota")
		}
	}
	var quota corev1.ResourceList
	if err := decode(d, at, &quota); err != nil {
		return nil, err
	}
	return quota, checkResources(at, quota, quotaResources)
}
