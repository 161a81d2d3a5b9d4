package audit

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// route is where an HTTPTrigger takes traffic.
type route struct {
	namespace, name string
	host, path      string
	isPrefix        bool
	methods         []string
	// ingress is nil unless the router makes an Ingress or an HTTPRoute for it.
	ingress *fission.Ingress
	// hasRouteConfig says which of the two fields for that the trigger uses.
	hasRouteConfig bool
}

func (r route) pathField() string {
	if r.isPrefix {
		return "spec.prefix"
	}
	return "spec.relativeurl"
}

func routeOf(trigger fission.HTTPTrigger) route {
	spec := trigger.Spec
	r := route{
		namespace: trigger.Namespace, name: trigger.Name, host: spec.Host, path: trigger.Path(),
		isPrefix: spec.Prefix != "", methods: spec.Methods, hasRouteConfig: spec.RouteConfig != nil,
	}
	if spec.Method != "" {
		r.methods = append(r.methods, spec.Method)
	}
	if in := trigger.Ingress(); in.Provider != "" {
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

const (
	outsideRoutes = "is outside the tenant's routes; keep it under "
	otherHost     = "is not the tenant's host; set it to "
)

// ownPrefix is "/" if there is none.
func (o Routes) ownPrefix(namespace string) string {
	return strings.TrimSuffix(own(o.PathPrefix, namespace), "/") + "/"
}

func (g Guard) routeViolations(r route) (all violations) {
	all.addIf(parenthesisInPattern.MatchString(r.path), r.pathField(), "a parenthesis in a pattern can match any path, or stop the router; remove it")
	all.addIf(strings.Contains(r.host, "{"), "spec.host", "a pattern can match another tenant's host; give one plain host")
	all.addIf(routersOwnPath.MatchString(r.path) || r.host == "" && (r.isPrefix && r.path == "/" || startsWithPattern.MatchString(r.path)),
		r.pathField(), "matches a path of the router's own; start it with a fixed segment of your own")

	prefix, host := g.Routes.ownPrefix(r.namespace), own(g.Routes.Host, r.namespace)
	all.addIf(prefix != "/" && (!strings.HasPrefix(r.path+"/", prefix) || strings.Contains(r.path+"/", "/../")), r.pathField(), outsideRoutes+prefix)
	all.addIf(host != "" && r.host != host, "spec.host", otherHost+host)
	if r.ingress != nil {
		all = append(all, g.ingressViolations(r)...)
	}
	return all
}

func (g Guard) ingressViolations(r route) (all violations) {
	in, asks, field, hostField := r.ingress, "spec.createingress", "spec.ingressconfig", "spec.ingressconfig.host"
	if r.hasRouteConfig {
		asks, field, hostField = "spec.routeConfig", "spec.routeConfig", "spec.routeConfig.hostnames"
	}
	lists := func(settings []string, value string) bool {
		return slices.ContainsFunc(settings, func(setting string) bool { return own(setting, r.namespace) == value })
	}
	all.addIf(!g.Ingress.Enabled, asks, "the platform gives tenants no Ingress or HTTPRoute; remove it, and call the route through the router")

	prefix, host := g.Routes.ownPrefix(r.namespace), own(g.Routes.Host, r.namespace)
	all.addIf(prefix != "/" && (!strings.HasPrefix(in.Path, prefix) || leavesIngressPrefix.MatchString(in.Path)), field+".path", outsideRoutes+prefix)
	all.addIf(host != "" && slices.ContainsFunc(in.Hosts, func(h string) bool { return h != host }), hostField, otherHost+host)
	all.addIf(host == "" && slices.ContainsFunc(in.Hosts, func(h string) bool { return h != "" && h != "*" && !lists(g.Ingress.Hosts, h) }),
		hostField, "is no host for tenants; use one that the platform lists in tenantGuard.ingress.hosts, or *")
	all.addIf(slices.ContainsFunc(slices.Collect(maps.Keys(in.Annotations)), func(key string) bool { return !slices.Contains(g.Ingress.Annotations, key) }),
		field+".annotations", "can lead out of the tenant's routes; use only those that the platform lists in tenantGuard.ingress.annotations")
	all.addIf(in.TLSSecret != "" && !lists(g.Ingress.TLSSecrets, in.TLSSecret),
		field+".tls", "names a Secret in Fission's namespace; use one that the platform lists in tenantGuard.ingress.tlsSecrets")

	var parents []string
	for _, ref := range g.Ingress.ParentRefs {
		parents = append(parents, ref.Namespace+"/"+ref.Name)
	}
	all.addIf(slices.ContainsFunc(in.ParentRefs, func(ref fission.ParentRef) bool { return !lists(parents, ref.Namespace+"/"+ref.Name) }),
		"spec.routeConfig.gateway.parentRefs", "is no Gateway for tenants; use one that the platform lists in tenantGuard.ingress.parentRefs, or none")
	return all
}
