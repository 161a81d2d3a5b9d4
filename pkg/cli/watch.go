package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// change is one record before and after. Either is nil if there is no record.
type change struct {
	name          string
	before, after *nsregistryv1.NamespaceRecord
}

// changeHandler gets changes sorted by name, and says whether to stop.
type changeHandler func([]change) (done bool, err error)

// watch mirrors the registry's records, across restarts and failovers.
type watch struct {
	admin *Admin
	// name narrows the watch to one namespace.
	name string
	// patient makes it retry even a registry that it has never reached.
	patient bool

	// records is nil until the first complete set has arrived.
	records map[string]*nsregistryv1.NamespaceRecord
	// current is true while a stream keeps records up to date.
	current bool
	// lost is why the records are not current, once that is known.
	lost error
}

// run calls handle for each complete set of records and each later batch, until
// it is done or ctx ends. A partial set is never shown: it would look like deletions.
func (w *watch) run(ctx context.Context, handle changeHandler) error {
	for {
		broken, err := w.stream(ctx, handle)
		switch {
		case !broken:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !w.worthRetrying(err):
			return w.admin.explain(err)
		case w.lost == nil:
			w.admin.noteRetry(err)
		}
		w.current, w.lost = false, err
		if !pause(ctx) {
			return context.Cause(ctx)
		}
	}
}

func (w *watch) worthRetrying(err error) bool {
	if w.current {
		// A stream that worked is always reopened, since even an expired token may have been renewed.
		return true
	}
	if status.Code(err) != codes.Unavailable {
		return false
	}
	return w.records != nil || w.admin.fromRegistry(err) || w.admin.mayConnectSoon() || w.patient && !w.admin.attempts.last().permanent()
}

// stream follows one stream. If broken, the error is the stream's; else it is handle's.
func (w *watch) stream(ctx context.Context, handle changeHandler) (broken bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := w.admin.api.WatchNamespaces(ctx, &nsregistryv1.WatchNamespacesRequest{Name: w.name})
	if err != nil {
		return true, err
	}
	// A nil record stands for a deletion.
	batch := map[string]*nsregistryv1.NamespaceRecord{}
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			err = status.Error(codes.Unavailable, "the registry ended the watch")
		}
		if err != nil {
			return true, err
		}
		w.admin.answered.Store(true)
		for _, name := range response.GetDeleted() {
			batch[name] = nil
		}
		for _, record := range response.GetNamespaces() {
			batch[record.GetName()] = record
		}
		if response.GetSynced() {
			w.resume(batch)
		}
		if !w.current {
			continue
		}
		if done, err := handle(w.apply(batch)); done || err != nil {
			return false, err
		}
		clear(batch)
	}
}

// resume adds to a complete set the deletions that happened unseen.
func (w *watch) resume(complete map[string]*nsregistryv1.NamespaceRecord) {
	for name := range w.records {
		if _, ok := complete[name]; !ok {
			complete[name] = nil
		}
	}
	if w.records == nil {
		w.records = map[string]*nsregistryv1.NamespaceRecord{}
	}
	if w.lost != nil {
		w.admin.notes.Line(Span{"Connected to the registry.", Faint})
	}
	w.current, w.lost = true, nil
}

func (w *watch) apply(batch map[string]*nsregistryv1.NamespaceRecord) []change {
	changes := make([]change, 0, len(batch))
	for _, name := range slices.Sorted(maps.Keys(batch)) {
		changes = append(changes, change{name, w.records[name], batch[name]})
		if batch[name] == nil {
			delete(w.records, name)
		} else {
			w.records[name] = batch[name]
		}
	}
	return changes
}
