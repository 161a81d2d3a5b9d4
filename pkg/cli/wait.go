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
	ForActive  = "active"
	ForRemoved = "removed"
)

// shownLaggards bounds the namespaces that a timeout explains.
const shownLaggards = 20

var errTimedOut = errors.New("timed out")

// WaitOptions are the arguments and flags of wait.
type WaitOptions struct {
	Names []string
	// All is every namespace that is not being removed, or for ForRemoved every one that is.
	All bool
	For string
	// Timeout zero means to check once.
	Timeout time.Duration
}

func (o WaitOptions) validate() error {
	switch {
	case o.All == (len(o.Names) > 0):
		return errors.New("give either namespace names or --all")
	case o.For != ForActive && o.For != ForRemoved:
		return fmt.Errorf("--for %q is not one of %s, %s", o.For, ForActive, ForRemoved)
	case o.Timeout < 0:
		return fmt.Errorf("--timeout %s is negative: give a duration such as 2m, or 0 to check once", o.Timeout)
	}
	return nil
}

// waiter sorts the namespaces that a wait is about by whether they have arrived.
type waiter struct {
	WaitOptions
	arrived, pending map[string]bool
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
	w := waiter{options, map[string]bool{}, map[string]bool{}}
	for _, name := range w.Names {
		w.update(change{name: name})
	}
	once := w.Timeout == 0
	view := &watch{admin: a, patient: !once}
	if len(w.Names) == 1 {
		view.name = w.Names[0]
	}

	limit := w.Timeout
	if once {
		limit = a.connection.RequestTimeout
	}
	// Not a deadline, which the server would be told of and could report first.
	waiting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(limit, func() { cancel(errTimedOut) }).Stop()
	err = view.run(waiting, func(changes []change) (bool, error) {
		for _, c := range changes {
			w.update(c)
		}
		a.notes.showTransient(w.progressBar())
		return once || len(w.pending) == 0, nil
	})
	a.notes.clearTransient()

	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil && !errors.Is(err, errTimedOut):
		return err
	case !view.current && view.lost != nil:
		return a.explain(view.lost)
	case !view.current:
		return a.explain(status.Errorf(codes.DeadlineExceeded, "no answer within %s", limit))
	case len(w.pending) > 0:
		return a.timeoutError(ctx, w, view.records)
	default:
		return a.printArrived(w, view.records)
	}
}

func (w waiter) update(c change) {
	phase := c.after.GetPhase()
	removed := c.after == nil || phase == nsregistryv1.Phase_PHASE_REMOVED
	leaving := removed || phase == nsregistryv1.Phase_PHASE_DEREGISTERING

	var concerned bool
	switch {
	case !w.All:
		_, concerned = slices.BinarySearch(w.Names, c.name)
	case w.For == ForActive:
		concerned = !leaving
	default:
		concerned = leaving && (!removed || w.pending[c.name] || w.arrived[c.name])
	}
	delete(w.arrived, c.name)
	delete(w.pending, c.name)
	switch {
	case !concerned:
	case w.For == ForActive && phase == nsregistryv1.Phase_PHASE_ACTIVE, w.For == ForRemoved && removed:
		w.arrived[c.name] = true
	default:
		w.pending[c.name] = true
	}
}

func (w waiter) total() int { return len(w.arrived) + len(w.pending) }

func (w waiter) progressBar() string {
	const width = 20
	filled := width * len(w.arrived) / max(w.total(), 1)
	bar := fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), len(w.arrived), w.total(), w.For)
	if len(w.pending) > 0 && len(w.pending) <= shownLaggards {
		bar += ", waiting for " + some(slices.Sorted(maps.Keys(w.pending)), len(w.pending))
	}
	return bar
}

func (a *Admin) printArrived(w waiter, records map[string]*nsregistryv1.NamespaceRecord) error {
	names := slices.Sorted(maps.Keys(w.arrived))
	switch {
	case a.format.Structured():
		list := recordList{Namespaces: []message{}}
		for _, name := range names {
			if record, ok := records[name]; ok {
				list.Namespaces = append(list.Namespaces, message{record})
			}
		}
		return a.out.Document(a.format, list)
	case w.All:
		a.out.Line(Plain(Count(len(names), "namespace")+" "), Span{w.For, Green})
	default:
		for _, name := range names {
			a.out.Line(Plain(name+" is "), Span{w.For, Green})
		}
	}
	return a.out.Err()
}

// timeoutError names what each namespace still lacks.
func (a *Admin) timeoutError(ctx context.Context, w waiter, records map[string]*nsregistryv1.NamespaceRecord) error {
	headline := fmt.Sprintf("%d of %s not %s", len(w.pending), Count(w.total(), "namespace"), w.For)
	if w.Timeout > 0 {
		headline = fmt.Sprintf("timed out after %s with %s", w.Timeout, headline)
	}
	lines := []string{headline}
	names := slices.Sorted(maps.Keys(w.pending))
	// The time is up, so the explanations share one more request's worth.
	ctx, cancel := context.WithTimeout(ctx, a.connection.RequestTimeout)
	defer cancel()
	for _, name := range names[:min(len(names), shownLaggards)] {
		if record, ok := records[name]; ok {
			lines = append(lines, lacking(record)...)
		} else {
			lines = append(lines, a.whyNoRecord(ctx, name))
		}
	}
	if more := len(names) - shownLaggards; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	for i, line := range lines {
		lines[i] = safe(line)
	}
	failure := &Error{Err: errors.New(strings.Join(lines, "\n")), Code: ExitFailed}
	if i := slices.IndexFunc(names, func(name string) bool { return records[name] != nil }); i >= 0 {
		failure.Hint = "for the next step: nsregistry describe " + safe(names[i])
	}
	return failure
}

func lacking(record *nsregistryv1.NamespaceRecord) []string {
	lines := []string{record.GetName() + " is " + phaseWord(record.GetPhase())}
	for _, name := range partNames(record) {
		if record.GetParts()[name].GetState() != nsregistryv1.PartState_PART_STATE_ACTIVE {
			detail := partDetail(record, name)
			if detail == "" {
				detail = "pending"
			}
			lines = append(lines, "  "+name+": "+detail)
		}
	}
	if len(lines) == 1 && record.GetReason() != "" {
		lines[0] += ": " + record.GetReason()
	}
	return lines
}

func (a *Admin) whyNoRecord(ctx context.Context, name string) string {
	_, err := a.api.GetNamespace(ctx, &nsregistryv1.GetNamespaceRequest{Name: name})
	if status.Code(err) == codes.NotFound {
		return status.Convert(err).Message()
	}
	return name + " had no record"
}
