package provision_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
)

// wire sits between a provisioner and the API server. It counts requests, and
// plays a slow or broken network.
type wire struct {
	mu       sync.Mutex
	writes   []string
	reads    int
	inFlight int
	// flowing is closed while watches deliver.
	flowing chan struct{}
	// epoch ends the watches that are open, and expired makes the next ones relist.
	epoch   int
	expired map[string]bool
	// before and after, if set, see each write and can fail it.
	before, after func(write string) error
}

func newWire() *wire {
	w := &wire{flowing: make(chan struct{}), expired: map[string]bool{}}
	close(w.flowing)
	return w
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (w *wire) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		switch {
		case request.URL.Query().Has("watch"):
			return w.watch(next, request)
		case request.Method == http.MethodGet:
			w.locked(func() { w.reads++ })
			return next.RoundTrip(request)
		default:
			return w.write(next, request)
		}
	})
}

func (w *wire) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// write records, for example, "POST rolebindings" or "DELETE rolebindings/nsregistry-router".
func (w *wire) write(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	_, path, _ := strings.Cut(request.URL.Path, "/namespaces/")
	_, path, _ = strings.Cut(path, "/")
	write := request.Method + " " + path
	var before, after func(string) error
	w.locked(func() {
		w.writes = append(w.writes, write)
		w.inFlight++
		before, after = w.before, w.after
	})
	defer w.locked(func() { w.inFlight-- })
	if before != nil {
		if err := before(write); err != nil {
			return nil, err
		}
	}
	response, err := next.RoundTrip(request)
	if err == nil && after != nil {
		if err := after(write); err != nil {
			return nil, errors.Join(err, response.Body.Close())
		}
	}
	return response, err
}

func (w *wire) takeWrites() (writes []string) {
	w.locked(func() { writes, w.writes = w.writes, nil })
	return writes
}

func (w *wire) takeReads() (reads int) {
	w.locked(func() { reads, w.reads = w.reads, 0 })
	return reads
}

func (w *wire) intercept(before, after func(write string) error) {
	w.locked(func() { w.before, w.after = before, after })
}

// stall holds back watch events until resume or breakWatches.
func (w *wire) stall() { w.locked(func() { w.flowing = make(chan struct{}) }) }

func (w *wire) resume() { w.locked(func() { close(w.flowing) }) }

// breakWatches loses the events that were held back, as if they had been compacted.
func (w *wire) breakWatches() {
	w.locked(func() { w.epoch++ })
	w.resume()
}

func (w *wire) watch(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	source := request.URL.Path + request.URL.Query().Get("fieldSelector")
	var expired bool
	var epoch int
	w.locked(func() {
		expired, epoch = w.expired[source], w.epoch
		delete(w.expired, source)
	})
	if expired {
		return &http.Response{StatusCode: http.StatusGone, Body: http.NoBody, Request: request}, nil
	}
	response, err := next.RoundTrip(request)
	if err == nil {
		response.Body = &gatedBody{ReadCloser: response.Body, wire: w, request: request, source: source, epoch: epoch}
	}
	return response, err
}

type gatedBody struct {
	io.ReadCloser
	wire    *wire
	request *http.Request
	source  string
	epoch   int
}

func (b *gatedBody) Read(into []byte) (n int, err error) {
	n, err = b.ReadCloser.Read(into)
	var flowing chan struct{}
	b.wire.locked(func() { flowing = b.wire.flowing })
	select {
	case <-flowing:
	case <-b.request.Context().Done():
	}
	b.wire.locked(func() {
		if b.wire.epoch != b.epoch {
			b.wire.expired[b.source] = true
			n, err = 0, io.EOF
		}
	})
	return n, err
}
