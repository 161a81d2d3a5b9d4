package fission

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HTTPTrigger is one of [HTTPTriggers].
type HTTPTrigger struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Host        string   `json:"host"`
		RelativeURL string   `json:"relativeurl"`
		Prefix      string   `json:"prefix"`
		Method      string   `json:"method"`
		Methods     []string `json:"methods"`
		// Function has weights and no name if the route splits its calls among several.
		Function struct {
			FunctionReference

			Type    string         `json:"type"`
			Weights map[string]int `json:"functionweights"`
		} `json:"functionref"`

		CreateIngress bool `json:"createingress"`
		IngressConfig struct {
			Host        string            `json:"host"`
			Path        string            `json:"path"`
			TLS         string            `json:"tls"`
			Annotations map[string]string `json:"annotations"`
		} `json:"ingressconfig"`
		// RouteConfig takes the place of the two above.
		RouteConfig *struct {
			Provider    RouteProvider     `json:"provider"`
			Hostnames   []string          `json:"hostnames"`
			Path        string            `json:"path"`
			TLS         string            `json:"tls"`
			Annotations map[string]string `json:"annotations"`
			Gateway     struct {
				ParentRefs []ParentRef `json:"parentRefs"`
			} `json:"gateway"`
		} `json:"routeConfig"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// FunctionReference names a function in the same namespace. From [Next], it may pin an alias or a version of it.
type FunctionReference struct {
	Name    string `json:"name"`
	Alias   string `json:"alias"`
	Version string `json:"version"`
}

// Pin returns the alias or the version, or "" for the function as it is now.
func (r FunctionReference) Pin() string { return cmp.Or(r.Alias, r.Version) }

// Methods returns the HTTP methods that the route takes.
func (t HTTPTrigger) Methods() []string {
	if len(t.Spec.Methods) == 0 && t.Spec.Method != "" {
		return []string{t.Spec.Method}
	}
	return t.Spec.Methods
}

// Refusal returns why the router does not serve the route, or "". That the function
// was not found does not count, since it may have been created since.
func (t HTTPTrigger) Refusal() string {
	admitted := meta.FindStatusCondition(t.Status.Conditions, "RouteAdmitted")
	if admitted == nil || admitted.Status != metav1.ConditionFalse || admitted.Reason == "FunctionNotFound" {
		return ""
	}
	return cmp.Or(admitted.Message, admitted.Reason)
}

// RouteProvider says which kind of object the router makes for a trigger.
type RouteProvider string

// The values of RouteProvider.
const (
	IngressProvider RouteProvider = "ingress"
	GatewayProvider RouteProvider = "gateway"
)

// ParentRef names a Gateway. An empty namespace is Fission's.
type ParentRef struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Ingress is the Ingress or HTTPRoute that the router makes for a trigger. It is in Fission's
// namespace, under the trigger's name.
type Ingress struct {
	// Provider is empty if the router makes neither.
	Provider RouteProvider
	Path     string
	// Hosts has "" or "*" for every host.
	Hosts       []string
	TLSSecret   string
	Annotations map[string]string
	ParentRefs  []ParentRef
}

// Path returns the trigger's path on the router.
func (t HTTPTrigger) Path() string { return cmp.Or(t.Spec.Prefix, t.Spec.RelativeURL) }

// Ingress follows the router's rules of precedence.
func (t HTTPTrigger) Ingress() Ingress {
	old, config := t.Spec.IngressConfig, t.Spec.RouteConfig
	in := Ingress{Provider: IngressProvider, Path: t.Path(), Hosts: []string{t.Spec.Host}, TLSSecret: old.TLS, Annotations: old.Annotations}
	if old.Host != "" && old.Path != "" {
		in.Path, in.Hosts = old.Path, []string{old.Host}
	}
	switch {
	case config == nil && t.Spec.CreateIngress:
		return in
	case config == nil || config.Provider == "":
		return Ingress{}
	case config.Provider == GatewayProvider:
		in = Ingress{Provider: GatewayProvider, Path: "/", Hosts: []string{"*"}, ParentRefs: config.Gateway.ParentRefs}
	default:
		in.Provider, in.TLSSecret = config.Provider, config.TLS
	}
	in.Path, in.Annotations = cmp.Or(config.Path, in.Path), config.Annotations
	if len(config.Hostnames) > 0 {
		in.Hosts = config.Hostnames
	}
	return in
}
