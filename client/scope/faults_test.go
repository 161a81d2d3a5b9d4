package scope_test

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// faults sits between scope and the API server, and spoils what a test asks it to.
type faults struct {
	mu        sync.Mutex
	watches   map[*watchBody]bool
	intercept interceptor
}

// interceptor answers a request in the server's place, or calls send.
type interceptor func(req *http.Request, send roundTripper) (*http.Response, error)

type roundTripper func(*http.Request) (*http.Response, error)

func (fn roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return fn(req) }

type watchBody struct {
	io.ReadCloser
	faults *faults
}

func newFaults() *faults { return &faults{watches: map[*watchBody]bool{}} }

func (f *faults) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(req *http.Request) (*http.Response, error) {
		f.mu.Lock()
		intercept := f.intercept
		f.mu.Unlock()
		if intercept == nil {
			intercept = healthy
		}
		response, err := intercept(req, next.RoundTrip)
		if err == nil && isWatch(req) && response.StatusCode == http.StatusOK {
			body := &watchBody{ReadCloser: response.Body, faults: f}
			response.Body = body
			f.mu.Lock()
			defer f.mu.Unlock()
			f.watches[body] = true
		}
		return response, err
	})
}

func (b *watchBody) Close() error {
	b.faults.mu.Lock()
	delete(b.faults.watches, b)
	b.faults.mu.Unlock()
	return b.ReadCloser.Close()
}

func (f *faults) set(intercept interceptor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

func (f *faults) openWatches() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.watches)
}

// cut breaks every open upstream watch.
func (f *faults) cut() {
	f.mu.Lock()
	bodies := slices.Collect(maps.Keys(f.watches))
	f.mu.Unlock()
	for _, body := range bodies {
		_ = body.Close()
	}
}

func isWatch(req *http.Request) bool { return req.URL.Query().Get("watch") == "true" }

func healthy(req *http.Request, send roundTripper) (*http.Response, error) { return send(req) }

func unreachable(*http.Request, roundTripper) (*http.Response, error) {
	return nil, errors.New("no route to the API server")
}

func answer(req *http.Request, code int, body string) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: req}
}

// compacted answers the first watch of each collection as a server does that has
// forgotten its version, which forces a relist.
func compacted() interceptor {
	const expired = `{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`
	var seen sync.Map
	return func(req *http.Request, send roundTripper) (*http.Response, error) {
		if isWatch(req) {
			if _, again := seen.LoadOrStore(req.URL.Path, true); !again {
				return answer(req, http.StatusOK, expired), nil
			}
		}
		return send(req)
	}
}
