package doctor

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Kubernetes has no way to ask whether NetworkPolicies are enforced, so these are the
// names of the plugins' DaemonSets.
var (
	enforcingPlugins = []string{
		"anetd", "antrea-agent", "azure-npm", "calico-node", "canal", "cilium", "kube-network-policies",
		"kube-ovn-cni", "kube-router", "ovnkube-node", "rke2-canal", "weave-net",
	}
	otherPlugins = []string{"aws-node", "kube-flannel", "kube-flannel-ds"}
)

// pluginWithoutPolicies names the cluster's network plugin if it is known to ignore NetworkPolicies.
func pluginWithoutPolicies(daemonSets []appsv1.DaemonSet) (name string) {
	for _, daemonSet := range daemonSets {
		// Amazon's plugin enforces them with this flag.
		enabled := slices.ContainsFunc(daemonSet.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return slices.Contains(c.Args, "--enable-network-policy=true") })
		switch {
		case enabled || slices.Contains(enforcingPlugins, daemonSet.Name):
			return ""
		case slices.Contains(otherPlugins, daemonSet.Name):
			name = daemonSet.Name
		}
	}
	return name
}
