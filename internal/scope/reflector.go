package scope

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

const (
	// Upstream watches last between this and twice this, as client-go's do. Only
	// opening one checks the permission.
	minWatchTime = 5 * time.Minute
	// A watch that ends sooner, with no event, is reopened with backoff.
	steadyAfter = time.Second
)

type event struct {
	eventType apiwatch.EventType
	object    *object
}

// sink takes what a reflector reads.
type sink interface {
	// relist catches up by a list, and returns its version.
	relist(context.Context) (version string, err error)
	apply(event)
	failed(error) (keepTrying bool)
}

// reflector keeps one upstream watch going. Unlike client-go's it decodes no objects
// and has no queue, since there is one for each tenant and informer.
type reflector struct {
	api       *upstream
	query     query
	namespace string // empty for all
	sink      sink
	health    *health
	version   string // where to resume; empty if a list is needed
}

func (r *reflector) run(ctx context.Context) {
	for ctx.Err() == nil {
		progressed, err := r.attempt(ctx)
		if ctx.Err() != nil || (err != nil && !r.sink.failed(err)) {
			return
		}
		if progressed {
			r.health.resetBackoff()
		}
		if err != nil || !progressed {
			r.health.pause(ctx, retryAfter(err))
		}
	}
}

// attempt lists if need be, then watches until the stream ends. It reports
// whether it got anywhere, so that the next one cannot be part of a tight loop.
func (r *reflector) attempt(ctx context.Context) (progressed bool, err error) {
	resumed := r.version != ""
	if !resumed {
		if r.version, err = r.sink.relist(ctx); err != nil {
			return false, err
		}
	}
	lifetime := wait.Jitter(minWatchTime, 1)
	ctx, cancel := context.WithTimeout(ctx, lifetime+requestTimeout)
	defer cancel()
	began := time.Now()
	body, err := r.api.open(ctx, cancel, r.request(lifetime))
	if err == nil {
		r.health.succeed()
		opened, from := time.Now(), r.version
		err = r.read(body)
		_ = body.Close()
		progressed = time.Since(opened) >= steadyAfter || (err == nil && r.version != from)
	}
	// Any other end may be a restore of etcd, after which the server accepts our old
	// version and silently skips what differs. Only a list shows that.
	if timedOut := err == nil && time.Since(began) >= lifetime-time.Second; !timedOut && !apierrors.IsTooManyRequests(err) {
		r.version = ""
	}
	if expired(err) {
		r.health.reset(false)
		return progressed || resumed, nil
	}
	return progressed, err
}

func (r *reflector) request(lifetime time.Duration) request {
	q := r.query
	params := fmt.Sprintf("watch=true&allowWatchBookmarks=true&timeoutSeconds=%.0f&resourceVersion=%s", lifetime.Seconds(), url.QueryEscape(r.version))
	return request{path: q.path(r.namespace), params: q.params(params), accept: q.accept("")}
}

// read passes on events until the stream ends. A broken connection is not
// an error; the next attempt fails if the server is gone.
func (r *reflector) read(body io.Reader) error {
	var decoder *json.Decoder
	for {
		// Thousands of idle decoders would each keep a buffer the size of their
		// largest object, so one is made only when an event begins to arrive.
		if decoder == nil || drained(decoder) {
			first := make([]byte, 1)
			if _, err := io.ReadFull(body, first); err != nil {
				return syntaxError(err)
			}
			decoder = json.NewDecoder(io.MultiReader(bytes.NewReader(first), body))
		}
		var frame struct {
			Type   apiwatch.EventType `json:"type"`
			Object json.RawMessage    `json:"object"`
		}
		if err := decoder.Decode(&frame); err != nil {
			return syntaxError(err)
		}
		if err := r.handle(frame.Type, frame.Object); err != nil {
			return err
		}
	}
}

func (r *reflector) handle(eventType apiwatch.EventType, raw []byte) error {
	if eventType == apiwatch.Error {
		return statusError(http.StatusInternalServerError, raw, 0)
	}
	o, err := r.query.parseObject(raw)
	if err != nil {
		return err
	}
	if eventType != apiwatch.Bookmark {
		r.sink.apply(event{eventType: eventType, object: o})
	}
	r.version = o.ResourceVersion
	return nil
}

func drained(decoder *json.Decoder) bool {
	var rest [4]byte
	n, _ := io.ReadFull(decoder.Buffered(), rest[:]) // A short read means that little is buffered.
	return n < len(rest) && len(bytes.TrimSpace(rest[:n])) == 0
}

func syntaxError(err error) error {
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		return fmt.Errorf("decode a watch event from the API server: %w", err)
	}
	return nil
}

// expired reports whether the server no longer has, or never had, our version.
func expired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
