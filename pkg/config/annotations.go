package config

// Annotations returns what every object that the registry makes is annotated
// with, so that tools which prune or copy by label leave it alone.
func Annotations() map[string]string {
	return map[string]string{
		// Argo CD takes LabelInstance for the name of an Application.
		"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
		"argocd.argoproj.io/sync-options":    "Prune=false,Delete=false",
		"kustomize.toolkit.fluxcd.io/prune":  "disabled",
		// HNC would copy a binding into child namespaces that are no tenants.
		"propagate.hnc.x-k8s.io/none": "true",
	}
}
