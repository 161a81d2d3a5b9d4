package config

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Profile bounds the tenants that it selects. Its values already hold the
// defaults that the API server would add, so they can be compared with what
// the server stores.
type Profile struct {
	Name     string
	Selector labels.Selector
	// Quota is a ResourceQuota's hard limits, or empty for no quota.
	Quota             corev1.ResourceList
	ContainerDefaults ContainerDefaults
	NetworkPolicies   []NetworkPolicy
	Objects           []Template
	Copies            []Copy

	NamespaceLabels, NamespaceAnnotations NamespaceMetadata
}

// ContainerDefaults is what a container gets for the resources it leaves out.
// Every resource in Limits is also in Requests, and both are empty for no LimitRange.
type ContainerDefaults struct {
	Requests corev1.ResourceList `json:"requests"`
	Limits   corev1.ResourceList `json:"limits"`
}

// NetworkPolicy is one policy of a profile.
type NetworkPolicy struct {
	Name string                         `json:"name"`
	Spec networkingv1.NetworkPolicySpec `json:"spec"`
}

// ProfileFor returns the profile of a tenant with those labels, or nil.
//
// A namespace that is only in the static list has none. One that has lost its
// label but is still served keeps its bounds.
func (c Config) ProfileFor(tenant string, tenantLabels map[string]string) *Profile {
	set := labels.Set(tenantLabels)
	if c.IsStatic(tenant) && !c.Selector.Matches(set) {
		return nil
	}
	for i := range c.Profiles {
		if c.Profiles[i].Selector.Matches(set) {
			return &c.Profiles[i]
		}
	}
	return nil
}
