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

// sink takes what a follower reads.
type sink interface {
	// relist catches up by a list, and returns its version.
	relist(context.Context) (version string, err error)
	apply(event)
	failed(error) (keepTrying bool)
}

// follower keeps one upstream watch going. It is client-go's reflector without
// the decoded objects, the queue and their goroutines.
type follower struct {
	watch     *watch
	namespace string // empty for all
	sink      sink
	health    *health
	version   string // where to resume; empty if a list is needed
}

func (f *follower) run(ctx context.Context) {
	for ctx.Err() == nil {
		progressed, err := f.attempt(ctx)
		if ctx.Err() != nil || (err != nil && !f.sink.failed(err)) {
			return
		}
		if progressed {
			f.health.resetBackoff()
		}
		if err != nil || !progressed {
			f.health.pause(ctx, retryAfter(err))
		}
	}
}

// attempt lists if need be, then watches until the stream ends. It reports
// whether it got anywhere, so that the next one cannot be part of a tight loop.
func (f *follower) attempt(ctx context.Context) (progressed bool, err error) {
	resumed := f.version != ""
	if !resumed {
		if f.version, err = f.sink.relist(ctx); err != nil {
			return false, err
		}
	}
	lifetime := wait.Jitter(minWatchTime, 1)
	ctx, cancel := context.WithTimeout(ctx, lifetime+requestTimeout)
	defer cancel()
	body, err := f.watch.scope.api.open(ctx, cancel, f.request(lifetime))
	if err == nil {
		f.health.succeed()
		opened, from := time.Now(), f.version
		err = f.read(body)
		_ = body.Close()
		progressed = time.Since(opened) >= steadyAfter || (err == nil && f.version != from)
	}
	if expired(err) {
		f.version = ""
		f.health.reset(false)
		return progressed || resumed, nil
	}
	return progressed, err
}

func (f *follower) request(lifetime time.Duration) request {
	q := f.watch.query
	params := fmt.Sprintf("watch=true&allowWatchBookmarks=true&timeoutSeconds=%.0f&resourceVersion=%s", lifetime.Seconds(), url.QueryEscape(f.version))
	return request{path: q.path(f.namespace), params: q.params(params), accept: q.accept("")}
}

// read passes on events until the stream ends. A connection that breaks is no
// failure: reopening it will tell.
func (f *follower) read(body io.Reader) error {
	decoder := json.NewDecoder(body)
	for {
		var frame struct {
			Type   apiwatch.EventType `json:"type"`
			Object json.RawMessage    `json:"object"`
		}
		if err := decoder.Decode(&frame); err != nil {
			return syntaxError(err)
		}
		if err := f.handle(frame.Type, frame.Object); err != nil {
			if !apierrors.IsTooManyRequests(err) {
				f.version = "" // Resuming would meet the same event again.
			}
			return err
		}
		// Thousands of idle decoders would each keep a buffer the size of their
		// largest object.
		if drained(decoder) {
			decoder = json.NewDecoder(body)
		}
	}
}

func (f *follower) handle(eventType apiwatch.EventType, raw []byte) error {
	if eventType == apiwatch.Error {
		return statusError(http.StatusInternalServerError, raw)
	}
	o, err := f.watch.query.parseObject(raw)
	if err != nil {
		return err
	}
	if eventType != apiwatch.Bookmark {
		f.sink.apply(event{eventType: eventType, object: o})
	}
	f.version = o.ResourceVersion
	return nil
}

func drained(decoder *json.Decoder) bool {
	var rest [4]byte
	n, _ := io.ReadFull(decoder.Buffered(), rest[:]) // Short is what we hope for.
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
