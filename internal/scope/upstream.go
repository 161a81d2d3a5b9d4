package scope

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/internal/apiresource"
	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

const (
	// maxInFlight bounds lists, and watches that are being opened, in place of
	// client-go's rate limit: at 5 a second, 500 tenants would take half an hour.
	maxInFlight = 32
	// requestTimeout is just past the API server's own.
	requestTimeout = 70 * time.Second
	// A request is repeated for one to two seconds, after delays that double.
	maxAttempts = 7
	firstDelay  = 20 * time.Millisecond
	// maxRetryAfter is the longest Retry-After that a request waits out. A longer one
	// is passed on to the caller.
	maxRetryAfter = 5 * time.Second
)

// upstream calls the API server. Its transport is built from the unwrapped
// config, because ours sits below the one that adds credentials.
type upstream struct {
	// namespacesOfDefault are the access namespaces of the tenant default.
	namespacesOfDefault atomic.Pointer[[]string]

	base      *url.URL
	transport http.RoundTripper
	slots     *limit.Semaphore
	resources apiresource.Cache
}

type request struct {
	path, params, accept string
}

func newUpstream(config *rest.Config) (*upstream, error) {
	config = rest.CopyConfig(config)
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return &upstream{base: base, transport: transport, slots: limit.NewSemaphore(maxInFlight)}, nil
}

// get makes one request and hands its body to read.
func (u *upstream) get(ctx context.Context, r request, read func(io.Reader) error) error {
	release, err := u.slots.Acquire(ctx)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := u.send(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	return read(body)
}

// open starts a request whose body may last. It calls cancel, which must end
// ctx, if the server does not begin to answer.
func (u *upstream) open(ctx context.Context, cancel context.CancelFunc, r request) (io.ReadCloser, error) {
	release, err := u.slots.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	defer time.AfterFunc(requestTimeout, cancel).Stop()
	return u.send(ctx, r)
}

func (u *upstream) send(ctx context.Context, r request) (io.ReadCloser, error) {
	location := *u.base
	location.Path, location.RawPath = strings.TrimSuffix(u.base.Path, "/")+r.path, ""
	location.RawQuery = r.params
	req := &http.Request{Method: http.MethodGet, URL: &location, Header: http.Header{"Accept": {r.accept}}}
	response, err := u.transport.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10))   // A partial body still makes a message.
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // It is zero if absent.
		return nil, statusError(response.StatusCode, body, seconds)
	}
	return response.Body, nil
}

// statusError keeps the API server's own words, or a proxy's, and the seconds of
// its Retry-After header.
func statusError(code int, body []byte, retryAfter int) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" || status.Code < http.StatusBadRequest {
		return apierrors.NewGenericServerResponse(code, http.MethodGet, schema.GroupResource{}, "", strings.TrimSpace(string(body)), retryAfter, true)
	}
	if retryAfter > 0 {
		status.Details = cmp.Or(status.Details, new(metav1.StatusDetails))
		status.Details.RetryAfterSeconds = int32(retryAfter)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// retry calls attempt a few times, while mayPass is true of its error.
func retry(ctx context.Context, mayPass func(error) bool, attempt func() error) error {
	delay := firstDelay
	for n := 1; ; n++ {
		err := attempt()
		if err == nil || n == maxAttempts || !mayPass(err) || retryAfter(err) > maxRetryAfter {
			return err
		}
		select {
		case <-time.After(max(wait.Jitter(delay, 0.5), retryAfter(err))):
			delay *= 2
		case <-ctx.Done():
			return err
		}
	}
}

// transient leaves out a request that timed out, which has had its share of time.
func transient(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return !errors.Is(err, context.DeadlineExceeded)
	}
	code := status.Status().Code
	return code == http.StatusTooManyRequests || (code >= http.StatusInternalServerError && code != http.StatusGatewayTimeout)
}

func retryAfter(err error) time.Duration {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	return time.Duration(seconds) * time.Second
}
