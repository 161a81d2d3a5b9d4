package remote

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Usage is how much of one resource a tenant uses.
type Usage struct {
	Resource corev1.ResourceName `json:"resource"`
	Used     resource.Quantity   `json:"used"`
	Allowed  resource.Quantity   `json:"allowed"`
}

// LimitsPods reports whether each new pod takes some of the resource.
func (u Usage) LimitsPods() bool {
	return slices.Contains([]corev1.ResourceName{
		corev1.ResourcePods, "count/pods", corev1.ResourceCPU, corev1.ResourceMemory,
		corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
	}, u.Resource)
}

// Share is 1 when the resource is used up.
func (u Usage) Share() float64 {
	switch {
	case !u.Allowed.IsZero():
		return u.Used.AsApproximateFloat64() / u.Allowed.AsApproximateFloat64()
	case u.LimitsPods():
		return 1
	default:
		// A quota of zero forbids a kind, such as load balancers. A tenant is not short of those.
		return 0
	}
}

// Usages returns, for each resource that the quotas of one namespace limit, the fullest of them.
func Usages(quotas []corev1.ResourceQuota) []Usage {
	fullest := map[corev1.ResourceName]Usage{}
	for _, quota := range quotas {
		for name, allowed := range quota.Spec.Hard {
			usage := Usage{Resource: name, Used: quota.Status.Used[name], Allowed: allowed}
			if other, found := fullest[name]; !found || usage.Share() > other.Share() {
				fullest[name] = usage
			}
		}
	}
	var usages []Usage
	for _, name := range slices.Sorted(maps.Keys(fullest)) {
		usages = append(usages, fullest[name])
	}
	return usages
}
