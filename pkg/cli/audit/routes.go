package audit

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
)

// ownNamespace stands for the tenant's name in a rule for routes.
const ownNamespace = "${namespace}"

// Routes says which routes a tenant owns, as the chart's tenantGuard.routes does.
// Each field is empty or holds ${namespace}.
type Routes struct{ PathPrefix, Host string }

// InstalledRoutes reads the routes from the install's policy. Without one, there are none.
func InstalledRoutes(ctx context.Context, client kubernetes.Interface, install string) (Routes, error) {
	policy, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, install+"-guard-httptriggers", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Routes{}, nil
	} else if err != nil {
		return Routes{}, fmt.Errorf("cannot read the tenant guard's routes: %w", err)
	}
	return Routes{PathPrefix: policy.Annotations["nsregistry.fission.io/path-prefix"], Host: policy.Annotations["nsregistry.fission.io/host"]}, nil
}

var (
	pathPrefixForm = regexp.MustCompile(`^(/[\w./~-]*\$\{namespace\}[\w./~-]*)?$`)
	hostForm       = regexp.MustCompile(`^([a-z0-9.-]*\$\{namespace\}[a-z0-9.-]*)?$`)
)

// Validate names the flag whose value cannot work.
func (o Routes) Validate() error {
	if !pathPrefixForm.MatchString(o.PathPrefix) {
		return fmt.Errorf("--path-prefix: %q must be a plain path with ${namespace} once, such as '/${namespace}/' in single quotes", o.PathPrefix)
	}
	if !hostForm.MatchString(o.Host) {
		return fmt.Errorf("--host: %q must be a lower-case host with ${namespace} once, such as '${namespace}.fn.example.com' in single quotes", o.Host)
	}
	return nil
}

// route is where an HTTPTrigger takes traffic, by the router's rules of precedence.
type route struct {
	namespace, name string
	host, path      string
	isPrefix        bool
	methods         []string
	// ingress is nil unless the router makes an Ingress or an HTTPRoute for it.
	ingress *ingress
}

type ingress struct {
	path, pathField string
	hosts           []string
	hostField       string
}

func (r route) pathField() string {
	if r.isPrefix {
		return "spec.prefix"
	}
	return "spec.relativeurl"
}

func routeOf(trigger *unstructured.Unstructured) route {
	spec, _ := trigger.Object["spec"].(map[string]any)
	text := func(fields ...string) string {
		value, _, _ := unstructured.NestedString(spec, fields...)
		return value
	}
	r := route{
		namespace: trigger.GetNamespace(), name: trigger.GetName(),
		host: text("host"), path: cmp.Or(text("prefix"), text("relativeurl")), isPrefix: text("prefix") != "",
	}
	r.methods, _, _ = unstructured.NestedStringSlice(spec, "methods")
	if method := text("method"); method != "" {
		r.methods = append(r.methods, method)
	}

	in := ingress{path: r.path, hosts: []string{r.host}, pathField: "spec.ingressconfig.path", hostField: "spec.ingressconfig.host"}
	if host, path := text("ingressconfig", "host"), text("ingressconfig", "path"); host != "" && path != "" {
		in.path, in.hosts = path, []string{host}
	}
	exposed := spec["createingress"] == true
	if _, given := spec["routeConfig"]; given {
		provider := text("routeConfig", "provider")
		if exposed = provider != ""; provider == "gateway" {
			in.path, in.hosts = "/", []string{"*"}
		}
		in.path, in.pathField, in.hostField = cmp.Or(text("routeConfig", "path"), in.path), "spec.routeConfig.path", "spec.routeConfig.hostnames"
		if hosts, _, _ := unstructured.NestedStringSlice(spec, "routeConfig", "hostnames"); len(hosts) > 0 {
			in.hosts = hosts
		}
	}
	if exposed {
		r.ingress = &in
	}
	return r
}

// The chart's _guard-routes.tpl has the same rules, and a test holds the two together.
var (
	parenthesisInPattern = regexp.MustCompile(`(?s)[{].*[()].*[}]`)
	routersOwnPath       = regexp.MustCompile(`^/(fission-function(/|$)|(router-healthz|readyz|_version|auth/login)$)`)
	startsWithPattern    = regexp.MustCompile(`^/?[^/]*[{]`)
	leavesIngressPrefix  = regexp.MustCompile(`/[.][.](/|$)|[|]`)
)

func (o Routes) violations(r route) (all []violation) {
	check := func(broken bool, field, message string) {
		if broken {
			all = append(all, violation{field, message})
		}
	}
	check(parenthesisInPattern.MatchString(r.path), r.pathField(), "a parenthesis in a pattern can match any path, or stop the router; remove it")
	check(strings.Contains(r.host, "{"), "spec.host", "a pattern can match another tenant's host; give one plain host")
	check(routersOwnPath.MatchString(r.path) || r.host == "" && (r.isPrefix && r.path == "/" || startsWithPattern.MatchString(r.path)),
		r.pathField(), "matches a path of the router's own; start it with a fixed segment of your own")

	if o.PathPrefix != "" {
		own := strings.TrimSuffix(strings.ReplaceAll(o.PathPrefix, ownNamespace, r.namespace), "/") + "/"
		message := "is outside the tenant's routes; keep it under " + own
		check(!strings.HasPrefix(r.path+"/", own) || strings.Contains(r.path+"/", "/../"), r.pathField(), message)
		if in := r.ingress; in != nil {
			check(!strings.HasPrefix(in.path, own) || leavesIngressPrefix.MatchString(in.path), in.pathField, message)
		}
	}
	if o.Host != "" {
		own := strings.ReplaceAll(o.Host, ownNamespace, r.namespace)
		message := "is not the tenant's host; set it to " + own
		check(r.host != own, "spec.host", message)
		if in := r.ingress; in != nil {
			check(slices.ContainsFunc(in.hosts, func(host string) bool { return host != own }), in.hostField, message)
		}
	}
	return all
}
