package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// standardQuota returns what "quota: standard" stands for.
func standardQuota(getenv func(string) string) (corev1.ResourceList, error) {
	quota := corev1.ResourceList{}
	for _, limit := range []struct {
		resource        corev1.ResourceName
		variable, value string
	}{
		{"count/functions.fission.io", "QUOTA_FUNCTIONS", "20"},
		{"count/packages.fission.io", "QUOTA_PACKAGES", "40"},
		{"count/httptriggers.fission.io", "QUOTA_HTTPTRIGGERS", "20"},
		{corev1.ResourcePods, "QUOTA_PODS", "30"},
		// The executor keeps every Secret and ConfigMap of every tenant in its cache.
		{corev1.ResourceSecrets, "QUOTA_SECRETS", "100"},
		{corev1.ResourceConfigMaps, "QUOTA_CONFIGMAPS", "100"},
		{corev1.ResourceRequestsCPU, "QUOTA_REQ_CPU", "1"},
		{corev1.ResourceLimitsCPU, "QUOTA_LIM_CPU", "12"},
		{corev1.ResourceRequestsMemory, "QUOTA_REQ_MEM", "2Gi"},
		{corev1.ResourceLimitsMemory, "QUOTA_LIM_MEM", "24Gi"},
	} {
		if override := strings.TrimSpace(getenv(limit.variable)); override != "" {
			limit.value = override
		}
		quantity, err := parseQuantity(limit.value)
		if err == nil {
			err = checkAmount(limit.resource, quantity)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", limit.variable, err)
		}
		quota[limit.resource] = quantity
	}
	return quota, nil
}

// The names that the API server takes without a domain, hugepages aside.
var (
	containerResources = []string{"cpu", "memory", "ephemeral-storage"}
	countedResources   = []string{
		"pods", "services", "services.loadbalancers", "services.nodeports", "secrets", "configmaps",
		"persistentvolumeclaims", "replicationcontrollers", "resourcequotas",
	}
	quotaResources = slices.Concat(containerResources, countedResources, []string{
		"requests.cpu", "requests.memory", "requests.storage", "requests.ephemeral-storage",
		"limits.cpu", "limits.memory", "limits.ephemeral-storage",
	})
)

// checkResources refuses what the API server would refuse for every tenant.
func checkResources(at *field.Path, list corev1.ResourceList, plainNames []string) error {
	for _, resourceName := range slices.Sorted(maps.Keys(list)) {
		name := string(resourceName)
		known := slices.Contains(plainNames, name) || strings.Contains(name, "/") ||
			strings.HasPrefix(strings.TrimPrefix(name, "requests."), corev1.ResourceHugePagesPrefix)
		if !known || len(validation.IsQualifiedName(name)) > 0 {
			return invalid(at.Key(name), "unknown resource; %s", suggest(name, plainNames))
		}
		if err := checkAmount(resourceName, list[resourceName]); err != nil {
			return invalid(at.Key(name), "%v", err)
		}
	}
	return nil
}

// checkAmount catches the wrong unit, which the API server would accept.
func checkAmount(resourceName corev1.ResourceName, amount resource.Quantity) error {
	name, rounded := string(resourceName), amount.DeepCopy()
	switch {
	case (slices.Contains(countedResources, name) || strings.HasPrefix(name, "count/")) && !rounded.RoundUp(0):
		return fmt.Errorf("%s counts objects; use a whole number", name)
	case strings.Contains(name, "/") || amount.IsZero():
		return nil
	case (strings.HasSuffix(name, "memory") || strings.HasSuffix(name, "storage")) && amount.CmpInt64(1e6) < 0:
		return fmt.Errorf("%s is less than a megabyte; use the unit Mi or Gi", amount.String())
	case strings.HasSuffix(name, "cpu") && amount.CmpInt64(1e6) >= 0:
		return fmt.Errorf("%s is a million cores or more; for thousandths of a core use a small m", amount.String())
	default:
		return nil
	}
}

// A pod that leaves out a resource that the quota bounds is rejected, and
// Fission's pods leave them out. These defaults fill the gap.
var builtInDefaults = ContainerDefaults{
	Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
	Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("200m"), corev1.ResourceMemory: resource.MustParse("512Mi")},
}

// leastMemoryLimit is as far as the default goes down for a small quota.
var leastMemoryLimit = resource.MustParse("128Mi")

// builtInLimit has room for a Go build, unless the quota would then have none for a pod of two containers.
func builtInLimit(name corev1.ResourceName, quota corev1.ResourceList) resource.Quantity {
	limit := builtInDefaults.Limits[name]
	if hard, bounded := quota[corev1.ResourceLimitsMemory]; name == corev1.ResourceMemory && bounded && hard.Value() < 2*limit.Value() {
		return leastMemoryLimit
	}
	return limit
}

// complete checks a profile's resources, and returns the defaults that go with its quota.
func (d ContainerDefaults) complete(profile *field.Path, quota corev1.ResourceList) (ContainerDefaults, error) {
	if err := cmp.Or(
		checkResources(profile.Child("quota"), quota, quotaResources),
		checkResources(profile.Child("containerDefaults", "requests"), d.Requests, containerResources),
		checkResources(profile.Child("containerDefaults", "limits"), d.Limits, containerResources),
	); err != nil {
		return d, err
	}
	// As in the API server, a limit alone is also the request.
	full := ContainerDefaults{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	maps.Copy(full.Limits, d.Limits)
	maps.Copy(full.Requests, d.Limits)
	maps.Copy(full.Requests, d.Requests)

	for name := range builtInDefaults.Limits {
		limit := builtInLimit(name, quota)
		_, boundsPlain := quota[name]
		_, boundsRequests := quota["requests."+name]
		_, boundsLimits := quota["limits."+name]
		request, hasRequest := full.Requests[name]
		_, hasLimit := full.Limits[name]
		switch {
		case !hasRequest && (boundsPlain || boundsRequests || boundsLimits):
			full.Requests[name], full.Limits[name] = builtInDefaults.Requests[name], limit
		case !hasLimit && boundsLimits && request.Cmp(limit) > 0:
			full.Limits[name] = request
		case !hasLimit && boundsLimits:
			full.Limits[name] = limit
		}
	}
	return full, full.checkFit(profile, quota)
}

// checkFit refuses defaults under which no function could run: its pod has
// two containers, the runtime and the fetcher.
func (d ContainerDefaults) checkFit(profile *field.Path, quota corev1.ResourceList) error {
	for _, name := range slices.Sorted(maps.Keys(d.Requests)) {
		request := d.Requests[name]
		if limit, ok := d.Limits[name]; ok && request.Cmp(limit) > 0 {
			return invalid(profile.Child("containerDefaults", "requests").Key(string(name)),
				"the request %s is above the limit %s; lower it or raise the limit", request.String(), limit.String())
		}
		for _, bound := range []struct {
			quotaKey corev1.ResourceName
			side     string
			each     resource.Quantity
		}{
			{name, "requests", request}, {"requests." + name, "requests", request}, {"limits." + name, "limits", d.Limits[name]},
		} {
			pod := bound.each.DeepCopy()
			pod.Add(bound.each)
			if hard, ok := quota[bound.quotaKey]; ok && pod.Cmp(hard) > 0 {
				return invalid(profile.Child("quota").Key(string(bound.quotaKey)),
					"%s has no room for one pod of two containers at the default of %s each; raise it to %s or lower containerDefaults.%s.%s",
					hard.String(), bound.each.String(), pod.String(), bound.side, name)
			}
		}
	}
	return nil
}
