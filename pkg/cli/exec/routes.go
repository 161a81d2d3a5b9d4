package exec

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

// internalPath starts the URL that "fission fn test" asks for. The router serves it only to
// a caller with the master, so the call goes through one of the function's routes instead.
const internalPath = "/fission-function/"

// callRouter passes on any other path as it is: those are the public routes.
func (s *services) callRouter(req *http.Request) (*http.Response, error) {
	// "fission version" sends the header with no token.
	if token := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer"); strings.TrimSpace(token) != "" {
		return nil, refuse(http.StatusBadRequest, "the API server does not pass on an Authorization header; call the route at the router's public address")
	}
	rest, isTest := strings.CutPrefix(req.URL.Path, internalPath)
	if !isTest {
		return s.forward(req, fission.Router)
	}
	if s.Tenant != config.DefaultTenant {
		var own bool
		if rest, own = strings.CutPrefix(rest, s.Tenant+"/"); !own {
			return nil, refuse(http.StatusForbidden, "this command tests only the functions of %s; give nsregistry exec the function's own tenant", s.Tenant)
		}
	}
	function, subpath, _ := strings.Cut(rest, "/")
	function, pin, _ := strings.Cut(function, ":")
	routes, err := remote.ListIn[fission.HTTPTrigger](req.Context(), s.Cluster, s.Tenant, fission.HTTPTriggers)
	if err != nil {
		return nil, err
	}
	routes = slices.DeleteFunc(routes, func(route fission.HTTPTrigger) bool {
		return route.Spec.Function.Name != function || route.Spec.Function.Pin() != pin
	})
	if len(routes) == 0 && pin != "" {
		return nil, refuse(http.StatusNotFound, "no route leads to %q of the function, and a test goes through one; add a route for that alias or version", pin)
	}
	for _, route := range routes {
		if path, fits := pathThrough(route, req.Method, subpath); fits {
			req = req.Clone(req.Context())
			req.URL.Path, req.URL.RawPath, req.Host = path, "", route.Spec.Host
			if err := s.checkHost(req.Context(), route); err != nil {
				return nil, err
			}
			return s.forward(req, fission.Router)
		}
	}
	return nil, s.noRoute(function, req.Method, routes)
}

// pathThrough returns the path at which a route takes a call. The subpath follows a
// prefix, or stands for the part of a URL from its first pattern on.
func pathThrough(route fission.HTTPTrigger, method, subpath string) (path string, fits bool) {
	if !slices.Contains(route.Methods(), method) || route.Refusal() != "" {
		return "", false
	}
	path = route.Path()
	fixed, _, hasPattern := strings.Cut(path, "{")
	switch {
	case hasPattern:
		return fixed[:strings.LastIndexByte(fixed, '/')+1] + subpath, subpath != ""
	case subpath == "":
		return path, true
	default:
		return strings.TrimSuffix(path, "/") + "/" + subpath, route.Spec.Prefix != ""
	}
}

func (s *services) noRoute(function, method string, routes []fission.HTTPTrigger) error {
	if len(routes) == 0 {
		prefix, host := s.settings.Routes(s.Tenant)
		create := fmt.Sprintf("fission route create --function %s --method %s --url %s",
			remote.ShellQuote(function), method, remote.ShellQuote(cmp.Or(prefix, "/"+s.Tenant+"/")+function))
		if host != "" {
			create += " --host " + host
		}
		return refuse(http.StatusNotFound, "the function has no route of its own, and a test goes through one; to add it: %s", create)
	}
	var offered []string
	for _, route := range routes {
		line := strings.Join(route.Methods(), ",") + " " + route.Path()
		if route.Refusal() != "" {
			line += " (not served: " + route.Refusal() + ")"
		}
		offered = append(offered, line)
	}
	return refuse(http.StatusNotFound, "a test goes through a route of the function, and none fits this --method and --subpath; it has %q", offered)
}

// checkHost lets a route's host go out only straight to the API server. A proxy in front of
// that may route by the host, and so hand the caller's credentials to whoever runs it.
func (s *services) checkHost(ctx context.Context, route fission.HTTPTrigger) error {
	if route.Spec.Host == "" {
		return nil
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "/version", nil)
	if err != nil {
		return err
	}
	response, err := s.proxy.Forward(req)
	if err != nil {
		return fmt.Errorf("cannot reach the API server: %w", err)
	}
	defer response.Body.Close()
	// Pods know the API server by this name, so its own certificate has it.
	if response.TLS == nil || response.TLS.PeerCertificates[0].VerifyHostname("kubernetes.default.svc") != nil {
		return refuse(http.StatusBadRequest, "the route %q needs the host %q, which cannot be sent through the proxy in front of this API server; "+
			"call the route at the router's public address", route.Name, route.Spec.Host)
	}
	return nil
}
