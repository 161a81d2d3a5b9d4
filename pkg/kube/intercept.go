package kube

import (
	"net/http"

	"k8s.io/client-go/rest"
)

// An Interceptor sends a request by next, when and as it sees fit.
type Interceptor func(next http.RoundTripper, request *http.Request) (*http.Response, error)

// Intercept returns a copy of config whose requests go through send first.
func Intercept(config *rest.Config, send Interceptor) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return intercepted{next, send} })
	return config
}

type intercepted struct {
	next http.RoundTripper
	send Interceptor
}

func (i intercepted) RoundTrip(request *http.Request) (*http.Response, error) {
	return i.send(i.next, request)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (i intercepted) WrappedRoundTripper() http.RoundTripper { return i.next }
