package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// pageSize is the most that the API gives.
const pageSize = 1000

// ListOptions are the flags of list. Phase and Source may be in any case.
type ListOptions struct {
	Phase, Source    string
	Watch, NoHeaders bool
}

// filter selects records. Its zero value selects all.
type filter struct {
	phase  nsregistryv1.Phase
	source nsregistryv1.Source
}

func (o ListOptions) filter() (filter, error) {
	phase, phaseErr := enumValue("--phase", o.Phase, "PHASE_", nsregistryv1.Phase_value, Phases())
	source, sourceErr := enumValue("--source", o.Source, "SOURCE_", nsregistryv1.Source_value, Sources())
	return filter{nsregistryv1.Phase(phase), nsregistryv1.Source(source)}, Usage(errors.Join(phaseErr, sourceErr))
}

func enumValue(flag, given, prefix string, numbers map[string]int32, allowed []string) (int32, error) {
	number := numbers[prefix+strings.TrimPrefix(strings.ToUpper(given), prefix)]
	if given != "" && number == 0 {
		return 0, fmt.Errorf("%s %q is not one of %s", flag, given, strings.Join(allowed, ", "))
	}
	return number, nil
}

func (f filter) matches(record *nsregistryv1.NamespaceRecord) bool {
	return record != nil &&
		(f.phase == nsregistryv1.Phase_PHASE_UNSPECIFIED || f.phase == record.GetPhase()) &&
		(f.source == nsregistryv1.Source_SOURCE_UNSPECIFIED || f.source == record.GetSource())
}

// recordList is the document of the commands that print several records.
type recordList struct {
	Namespaces []message `json:"namespaces"`
}

// List prints the records, and with Watch each change until ctx ends.
func (a *Admin) List(ctx context.Context, options ListOptions) error {
	selected, err := options.filter()
	if err != nil {
		return err
	}
	if options.Watch {
		return a.watchList(ctx, selected, options.NoHeaders)
	}
	records, err := a.records(ctx, selected)
	if err != nil {
		return err
	}
	switch {
	case a.format.Structured():
		return a.out.Document(a.format, recordList{messages(records)})
	case a.format == FormatName:
		a.printNames(records)
	case len(records) == 0:
		a.notes.Linef("No namespaces found.")
	default:
		printRecords(recordTable(a.out, options.NoHeaders), records, time.Now())
	}
	return a.out.Err()
}

// records reads every page.
func (a *Admin) records(ctx context.Context, selected filter) ([]*nsregistryv1.NamespaceRecord, error) {
	request := &nsregistryv1.ListNamespacesRequest{PageSize: pageSize, Phase: selected.phase, Source: selected.source}
	var records []*nsregistryv1.NamespaceRecord
	for {
		page, err := a.api.ListNamespaces(ctx, request)
		if err != nil {
			return nil, a.explain(err)
		}
		records = append(records, page.GetNamespaces()...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return records, nil
		}
	}
}

func (a *Admin) printNames(records []*nsregistryv1.NamespaceRecord) {
	for _, record := range records {
		a.out.Line(Plain(record.GetName()))
	}
}

func recordTable(out *Terminal, noHeaders bool) *Table {
	titles := []string{"NAME", "PHASE", "SOURCE", "PARTS", "UPDATED", "REASON"}
	if noHeaders {
		titles = nil
	}
	table := out.Table(titles...)
	table.fit = clip
	return table
}

func printRecords(table *Table, records []*nsregistryv1.NamespaceRecord, now time.Time) {
	for _, record := range records {
		table.Row(Plain(record.GetName()), phaseSpan(record), Plain(sourceWord(record.GetSource())),
			Plain(activeParts(record)), Plain(age(record.GetUpdatedAt(), now)), Plain(reasonOf(record)))
	}
	table.Flush()
}

// activeParts returns "3/4", as kubectl counts ready containers.
func activeParts(record *nsregistryv1.NamespaceRecord) string {
	if len(record.GetParts()) == 0 {
		return "-"
	}
	active := 0
	for _, part := range record.GetParts() {
		if part.GetState() == nsregistryv1.PartState_PART_STATE_ACTIVE {
			active++
		}
	}
	return fmt.Sprintf("%d/%d", active, len(record.GetParts()))
}

// watchList also shows the change that takes a record out of the filter, so
// that the last line about a namespace is never untrue.
func (a *Admin) watchList(ctx context.Context, selected filter, noHeaders bool) error {
	table := recordTable(a.out, noHeaders)
	table.reserve(1, "Deregistering")
	table.reserve(2, "backfill")
	w := watch{admin: a}
	err := w.run(ctx, func(changes []change) (bool, error) {
		var (
			changed []*nsregistryv1.NamespaceRecord
			deleted = []string{}
		)
		for _, c := range changes {
			switch {
			case !selected.matches(c.before) && !selected.matches(c.after):
			case c.after == nil:
				deleted = append(deleted, c.name)
			case a.format.Structured() || !sameRow(c.before, c.after):
				changed = append(changed, c.after)
			}
		}
		return false, a.printChanges(table, changed, deleted)
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is how a watch ends.
	}
	return err
}

// sameRow leaves out the source and the time, which every new leader resets.
func sameRow(a, b *nsregistryv1.NamespaceRecord) bool {
	row := func(r *nsregistryv1.NamespaceRecord) []string {
		return []string{r.GetUid(), phaseSpan(r).Text, activeParts(r), reasonOf(r)}
	}
	return slices.Equal(row(a), row(b))
}

func (a *Admin) printChanges(table *Table, changed []*nsregistryv1.NamespaceRecord, deleted []string) error {
	switch {
	case a.format == FormatName:
		a.printNames(changed)
	case !a.format.Structured():
		for _, name := range deleted {
			table.Row(Plain(name), Span{none, Faint}, Plain("-"), Plain("-"), Plain("-"), Plain("The record is gone."))
		}
		printRecords(table, changed, time.Now())
	case len(changed)+len(deleted) > 0:
		if a.format == FormatYAML {
			a.out.Linef("---")
		}
		return a.out.Document(a.format, struct {
			recordList
			Deleted []string `json:"deleted"`
		}{recordList{messages(changed)}, deleted})
	}
	return a.out.Err()
}
