package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// timeoutError names what each namespace still lacks.
func (a *Admin) timeoutError(ctx context.Context, w waiter, records map[string]*nsregistryv1.NamespaceRecord) error {
	headline := fmt.Sprintf("%d of %s not %s", len(w.pending), Count(w.total(), "namespace"), w.For)
	if w.Timeout > 0 {
		headline = fmt.Sprintf("timed out after %s with %s", w.Timeout, headline)
	}
	lines := []string{headline}
	names := slices.Sorted(maps.Keys(w.pending))
	// The wait has timed out, so all these lookups share one request timeout.
	ctx, cancel := context.WithTimeout(ctx, a.connection.RequestTimeout)
	defer cancel()
	for _, name := range names[:min(len(names), shownPending)] {
		if record, ok := records[name]; ok {
			lines = append(lines, lacking(record)...)
		} else {
			lines = append(lines, a.whyNoRecord(ctx, name))
		}
	}
	if more := len(names) - shownPending; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	for i, line := range lines {
		lines[i] = safe(line)
	}
	failure := &Error{Err: errors.New(strings.Join(lines, "\n")), Code: ExitFailed}
	if i := slices.IndexFunc(names, func(name string) bool { return records[name] != nil }); i >= 0 {
		failure.Hint = "for the next step: " + a.out.invocation.adapt("nsregistry describe "+safe(names[i]))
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
	if (len(lines) == 1 || record.GetRemovalHeld()) && record.GetReason() != "" {
		lines[0] += ": " + record.GetReason()
	}
	for _, warning := range record.GetWarnings() {
		lines = append(lines, "  warning: "+warning.GetMessage())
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
