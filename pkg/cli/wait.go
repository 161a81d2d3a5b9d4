package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// The values of --for.
const (
	ForActive    = "active"
	ForSuspended = "suspended"
	ForRemoved   = "removed"
)

// shownPending bounds the namespaces that progress and a timeout name.
const shownPending = 20

var errTimedOut = errors.New("timed out")

// WaitOptions are the arguments and flags of wait.
type WaitOptions struct {
	Names []string
	// All is every namespace that is on its way to For, or there already.
	All bool
	For string
	// Timeout zero means to check once.
	Timeout time.Duration
}

func (o WaitOptions) validate() error {
	switch {
	case o.All == (len(o.Names) > 0):
		return errors.New("give either namespace names or --all")
	case o.For != ForActive && o.For != ForSuspended && o.For != ForRemoved:
		return fmt.Errorf("--for %q is not one of %s, %s, %s", o.For, ForActive, ForSuspended, ForRemoved)
	case o.Timeout < 0:
		return fmt.Errorf("--timeout %s is negative: give a duration such as 2m, or 0 to check once", o.Timeout)
	}
	return nil
}

// waiter sorts the namespaces that a wait is about by whether they have arrived.
type waiter struct {
	WaitOptions
	arrived, pending map[string]bool
	// edits is set if the wait follows this command's own changes of labels.
	edits map[string]edit
}

// Wait returns once all the namespaces are, at one moment, as asked.
func (a *Admin) Wait(ctx context.Context, options WaitOptions) error {
	options.For = strings.ToLower(options.For)
	err := Usage(options.validate())
	if err != nil {
		return err
	}
	if options.Names, err = namespaceNames(options.Names); err != nil {
		return err
	}
	w := newWaiter(options, nil)
	records, err := a.await(ctx, w)
	if err != nil {
		return err
	}
	if a.format.Structured() {
		return a.out.Document(a.format, w.document(records))
	}
	w.print(a.out)
	return a.out.Err()
}

func newWaiter(options WaitOptions, edits map[string]edit) waiter {
	w := waiter{WaitOptions: options, arrived: map[string]bool{}, pending: map[string]bool{}, edits: edits}
	for _, name := range w.Names {
		w.update(change{name: name})
	}
	return w
}

// await returns the records as they were when nothing was pending.
func (a *Admin) await(ctx context.Context, w waiter) (map[string]*nsregistryv1.NamespaceRecord, error) {
	once := w.Timeout == 0
	view := &watch{admin: a, patient: !once}
	if len(w.Names) == 1 {
		view.name = w.Names[0]
	}

	limit := w.Timeout
	if once {
		limit = a.connection.RequestTimeout
	}
	// A deadline would reach the server, which could then report it as its own error.
	waiting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(limit, func() { cancel(errTimedOut) }).Stop()
	err := view.run(waiting, func(changes []change) (bool, error) {
		for _, c := range changes {
			w.update(c)
			w.noteProgress(a.notes, c)
		}
		if w.stuckOnApproval(view.records) {
			return true, a.heldError(slices.Sorted(maps.Keys(w.pending)))
		}
		a.notes.showTransient(w.progressBar())
		return once || len(w.pending) == 0, nil
	})
	a.notes.clearTransient()

	switch {
	case ctx.Err() != nil:
		return nil, errInterrupted
	case err != nil && !errors.Is(err, errTimedOut):
		return nil, err
	case !view.current && view.lost != nil:
		return nil, a.explain(view.lost)
	case !view.current:
		return nil, a.explain(status.Errorf(codes.DeadlineExceeded, "no answer within %s", limit))
	case len(w.pending) > 0:
		return nil, a.timeoutError(ctx, w, view.records)
	default:
		return view.records, nil
	}
}

func (w waiter) update(c change) {
	concerned := w.concerns(c)
	delete(w.arrived, c.name)
	delete(w.pending, c.name)
	switch {
	case !concerned:
	case w.reached(c):
		w.arrived[c.name] = true
	default:
		w.pending[c.name] = true
	}
}

func (w waiter) concerns(c change) bool {
	switch {
	case !w.All:
		_, named := slices.BinarySearch(w.Names, c.name)
		return named
	case w.For == ForActive:
		return !isWithdrawn(c.after)
	case w.For == ForSuspended:
		return isSuspended(c.after)
	case isRemoved(c.after):
		return w.pending[c.name] || w.arrived[c.name]
	default:
		return isWithdrawn(c.after) && !isSuspended(c.after)
	}
}

func (w waiter) reached(c change) bool {
	if w.For == ForRemoved {
		return isRemoved(c.after)
	}
	if e, edited := w.edits[c.name]; edited && !e.shownBy(c.after) {
		return false
	}
	return phaseWord(c.after.GetPhase()) == w.For
}

// noteProgress prints a line for each step of a namespace that this command has changed.
func (w waiter) noteProgress(notes *Terminal, c change) {
	if len(w.edits) == 0 || len(w.edits) > shownPending || !w.pending[c.name] {
		return
	}
	if reason := c.after.GetReason(); reason != "" && reason != c.before.GetReason() {
		notes.Line(Span{c.name + ": " + reason, Faint})
	}
}

// stuckOnApproval is true once only an approval can finish this command's changes.
func (w waiter) stuckOnApproval(records map[string]*nsregistryv1.NamespaceRecord) bool {
	if len(w.edits) == 0 || len(w.pending) == 0 || w.For == ForActive {
		return false
	}
	for name := range w.pending {
		if record := records[name]; !record.GetRemovalHeld() || holdOf(record).leadsTo != w.For {
			return false
		}
	}
	return true
}

func (a *Admin) heldError(names []string) error {
	arguments := "--all --dry-run"
	if len(names) <= shownPending {
		arguments = strings.Join(names, " ")
	}
	return &Error{
		Err:  fmt.Errorf("the labels are changed, but the registry goes on serving %s until that is approved", some(names, len(names))),
		Code: ExitFailed,
		Hint: a.out.invocation.adapt("nsregistry approve-removals " + arguments),
	}
}

func (w waiter) total() int { return len(w.arrived) + len(w.pending) }

func (w waiter) progressBar() string {
	const width = 20
	filled := width * len(w.arrived) / max(w.total(), 1)
	bar := fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), len(w.arrived), w.total(), w.For)
	if len(w.pending) > 0 && len(w.pending) <= shownPending {
		bar += ", waiting for " + some(slices.Sorted(maps.Keys(w.pending)), len(w.pending))
	}
	return bar
}

func (w waiter) document(records map[string]*nsregistryv1.NamespaceRecord) recordList {
	list := recordList{Namespaces: []message{}}
	for _, name := range slices.Sorted(maps.Keys(w.arrived)) {
		if record, ok := records[name]; ok {
			list.Namespaces = append(list.Namespaces, message{record})
		}
	}
	return list
}

func (w waiter) print(out *Terminal) {
	if w.All {
		out.Line(Plain(Count(len(w.arrived), "namespace")+" "), Span{w.For, Green})
		return
	}
	for _, name := range w.Names {
		out.Line(Plain(name+" is "), Span{w.For, Green})
	}
}
