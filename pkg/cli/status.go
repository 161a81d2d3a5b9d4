package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/deployed"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// shownFailures bounds the failed namespaces that status names.
const shownFailures = 5

// overview is the answers that status prints.
type overview struct {
	summary   *nsregistryv1.GetSummaryResponse
	instances *nsregistryv1.ListSubscribersResponse
	failed    []*nsregistryv1.NamespaceRecord
	// oldSidecars names the pods whose sidecar is of another version than the registry.
	oldSidecars []string
}

// Status prints the summary, a row per component instance, and what needs attention.
func (a *Admin) Status(ctx context.Context) error {
	var (
		o   overview
		err error
	)
	if o.summary, err = a.api.GetSummary(ctx, &nsregistryv1.GetSummaryRequest{}); err != nil {
		return a.explain(err)
	}
	if o.instances, err = a.subscribers(ctx); err != nil {
		return err
	}
	if o.oldSidecars, err = a.oldSidecars(ctx); err != nil {
		return ExplainCluster(err)
	}
	if a.format.Structured() {
		return a.out.Document(a.format, struct {
			Summary     message   `json:"summary"`
			Components  []message `json:"components"`
			Subscribers []message `json:"subscribers"`
			OldSidecars []string  `json:"oldSidecars,omitempty"`
		}{message{o.summary}, messages(o.instances.GetComponents()), messages(o.instances.GetSubscribers()), o.oldSidecars})
	}
	if o.failedCount() > 0 {
		page, err := a.api.ListNamespaces(ctx, &nsregistryv1.ListNamespacesRequest{
			Phase: nsregistryv1.Phase_PHASE_FAILED, PageSize: shownFailures,
		})
		if err != nil {
			return a.explain(err)
		}
		o.failed = page.GetNamespaces()
	}
	o.print(a.out, time.Now())
	return a.out.Err()
}

// oldSidecars finds none unless the kubeconfig may read Fission's pods, which the chart's roles do not allow.
func (a *Admin) oldSidecars(ctx context.Context) ([]string, error) {
	if a.install == nil || a.install.Flag("inject-image") == "" {
		return nil, nil
	}
	components, err := deployed.ReadComponents(ctx, a.cluster.Client, a.install.FissionNamespace)
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read Fission's namespace: %w", err)
	}
	return deployed.Names(components.OldSidecars(a.install.Flag("inject-image"))), nil
}

// subscribers reads every page into one.
func (a *Admin) subscribers(ctx context.Context) (*nsregistryv1.ListSubscribersResponse, error) {
	all, request := &nsregistryv1.ListSubscribersResponse{}, &nsregistryv1.ListSubscribersRequest{}
	for {
		page, err := a.api.ListSubscribers(ctx, request)
		if err != nil {
			return nil, a.explain(err)
		}
		all.Components, all.Subscribers = page.GetComponents(), append(all.GetSubscribers(), page.GetSubscribers()...)
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return all, nil
		}
	}
}

func (o overview) failedCount() int {
	return int(o.summary.GetPhaseCounts()[phaseWord(nsregistryv1.Phase_PHASE_FAILED)])
}

func (o overview) print(out *Terminal, now time.Time) {
	total := []Span{Plain(fmt.Sprintf("Namespaces:  %d", o.summary.GetTotalNamespaces()))}
	if phases := tally(Phases(), o.summary.GetPhaseCounts(), phaseColor); len(phases) > 0 {
		total = append(append(append(total, Plain(" (")), phases...), Plain(")"))
	}
	out.Line(total...)
	if sources := tally(Sources(), o.summary.GetSourceCounts(), func(string) Color { return "" }); len(sources) > 0 {
		out.Line(append([]Span{Plain("Sources:     ")}, sources...)...)
	}
	out.Line()
	o.printInstances(out, now)
	if advice := o.advice(); len(advice) > 0 {
		out.Heading("Needs attention:")
		printAdvice(out, advice)
	}
}

// tally returns "3 active, 1 failed".
func tally(keys []string, counts map[string]int32, color func(string) Color) []Span {
	var spans []Span
	for _, key := range keys {
		if counts[key] == 0 {
			continue
		}
		if len(spans) > 0 {
			spans = append(spans, Plain(", "))
		}
		spans = append(spans, Span{fmt.Sprintf("%d %s", counts[key], key), color(key)})
	}
	return spans
}

func (o overview) printInstances(out *Terminal, now time.Time) {
	table := out.Table("COMPONENT", "INSTANCE", "STATE", "HOLDS", "PENDING", "FAILED", "AGE")
	number := func(n int32) Span { return Plain(strconv.Itoa(int(n))) }
	for _, component := range o.instances.GetComponents() {
		name, replicas := Plain(component.GetName()), 0
		for _, s := range o.instances.GetSubscribers() {
			if s.GetComponent() != component.GetName() {
				continue
			}
			if !s.GetObserver() {
				replicas++
			}
			table.Row(name, Plain(s.GetInstance()), instanceState(s),
				number(s.GetHeld()), number(s.GetPending()), number(s.GetFailed()), Plain(age(s.GetConnectedAt(), now)))
		}
		if replicas == 0 {
			state := Span{"Absent,Optional", Faint}
			if component.GetRequired() {
				state = Span{"Absent", Red}
			}
			table.Row(name, Plain(none), state, Plain("-"), Plain("-"), Plain("-"), Plain("-"))
		}
	}
	table.Flush()
}

func instanceState(s *nsregistryv1.Subscriber) Span {
	switch {
	case s.GetObserver():
		return Span{"Observer", Faint}
	case s.GetTimedOut():
		return Span{"TimedOut", Red}
	case s.GetFailed() > 0:
		return Span{"Failing", Red}
	case !s.GetSynced() || s.GetPending() > 0:
		return Span{"Syncing", Yellow}
	default:
		return Span{"Synced", Green}
	}
}

func (o overview) advice() []advice {
	var all []advice
	for _, component := range o.summary.GetMissingComponents() {
		all = append(all, advice{text: component + " is not connected, so no new namespace can become active."})
	}
	for _, s := range o.instances.GetSubscribers() {
		if s.GetTimedOut() {
			all = append(all, advice{text: fmt.Sprintf("%s instance %s has stopped answering. Read its log, or restart it.",
				s.GetComponent(), s.GetInstance())})
		}
	}
	for _, record := range o.failed {
		all = append(all, advice{
			fmt.Sprintf("%s has failed in %s:", record.GetName(), strings.Join(failedParts(record), ", ")),
			"nsregistry describe " + record.GetName(),
		})
	}
	if more := o.failedCount() - len(o.failed); more > 0 {
		all = append(all, advice{fmt.Sprintf("%d more failed:", more), "nsregistry list --phase failed"})
	}
	if held := o.summary.GetHeldRemovals(); len(held) > 0 {
		all = append(all, advice{
			heldSentence(o.summary.GetHeldCounts(), some(held, int(o.summary.GetHeldRemovalCount()))),
			"nsregistry approve-removals --all --dry-run",
		})
	}
	if warned := o.summary.GetWarnedNamespaces(); len(warned) > 0 {
		all = append(all, advice{
			fmt.Sprintf("There are warnings, such as an object that another writer keeps changing, for %s:", some(warned, int(o.summary.GetWarnedNamespaceCount()))),
			"nsregistry describe " + warned[0],
		})
	}
	if len(o.oldSidecars) > 0 {
		all = append(all, advice{
			fmt.Sprintf("These pods have a sidecar of another version than the registry: %s. To replace them:", strings.Join(o.oldSidecars, ", ")),
			"nsregistry replace-sidecars",
		})
	}
	return all
}

func failedParts(record *nsregistryv1.NamespaceRecord) []string {
	var failed []string
	for _, name := range partNames(record) {
		if record.GetParts()[name].GetState() == nsregistryv1.PartState_PART_STATE_FAILED {
			failed = append(failed, name)
		}
	}
	return failed
}
