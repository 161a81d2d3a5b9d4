package provision

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// defaultsOf returns a LimitRange's container defaults, or nil if it does not bear on pods.
func defaultsOf(limits *corev1.LimitRange) *config.ContainerDefaults {
	var defaults *config.ContainerDefaults
	for _, item := range limits.Spec.Limits {
		if item.Type != corev1.LimitTypeContainer && item.Type != corev1.LimitTypePod {
			continue
		}
		defaults = cmp.Or(defaults, &config.ContainerDefaults{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}})
		// Only these three, so that a tenant cannot grow the cache with names of its own.
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			if request, ok := item.DefaultRequest[name]; ok {
				defaults.Requests[name] = request
			}
			if limit, ok := item.Default[name]; ok {
				defaults.Limits[name] = limit
			}
		}
	}
	return defaults
}

// otherLimitRanges returns, by name, those beside ours in the tenant that bear on pods.
func (r rules) otherLimitRanges(tenant string, existing objects) objects {
	var others objects
	for _, o := range existing {
		if o.defaults != nil && o.Namespace == tenant && o.Name != r.install.Name {
			others = append(others, o)
		}
	}
	slices.SortFunc(others, func(a, b *object) int { return cmp.Compare(a.Name, b.Name) })
	return others
}

// withOthersDefaults makes our LimitRange agree with the namespace's others.
// Kubernetes applies them in no fixed order, and may mix them into a pod that it rejects.
func (r rules) withOthersDefaults(ours wanted, existing objects) wanted {
	others := r.otherLimitRanges(ours.Namespace, existing)
	full, ok := ours.body.(*corev1.LimitRange)
	if len(others) == 0 || !ok {
		return ours
	}
	full = full.DeepCopy()
	item := full.Spec.Limits[0]
	for _, other := range slices.Backward(others) {
		for name := range item.DefaultRequest {
			request, given := other.defaults.Requests[name]
			if !given {
				continue
			}
			item.DefaultRequest[name] = request.DeepCopy()
			limit, limited := item.Default[name]
			if theirs, given := other.defaults.Limits[name]; limited && given {
				item.Default[name] = theirs.DeepCopy()
			} else if limited && limit.Cmp(request) < 0 {
				item.Default[name] = request.DeepCopy()
			}
		}
	}
	return want(LimitRange, full)
}

// limitWarnings names the first other LimitRange of a tenant that has ours too.
func (r rules) limitWarnings(g goal, existing objects) []lifecycle.Warning {
	others := r.otherLimitRanges(g.tenant, existing)
	if len(others) == 0 || findWanted(g.wanted, Ref{LimitRange, g.tenant, r.install.Name}).object == nil {
		return nil
	}
	return []lifecycle.Warning{{
		Code: lifecycle.CodeOtherLimitRange, Object: others[0].String(),
		Message: fmt.Sprintf("%s bounds pods too, and any defaults that it gives replace those of the profile %s", others[0].Ref, g.profile.Name),
		Fix:     "delete it to use the profile's, or keep both if pods are admitted",
	}}
}
