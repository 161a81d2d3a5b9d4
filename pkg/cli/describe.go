package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/diagnose"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Describe prints how far a namespace has come, each part, its quota, and the next step. Through
// a kubeconfig, it adds what the tenant's developers see of their routes and functions.
// For a namespace without a record, the error has the registry's explanation.
func (a *Admin) Describe(ctx context.Context, name string) error {
	name, err := NamespaceName(name)
	if err != nil {
		return err
	}
	response, err := a.api.GetNamespace(ctx, &nsregistryv1.GetNamespaceRequest{Name: name})
	if status.Code(err) == codes.NotFound {
		hint := "to see what would make it a tenant: " + a.out.invocation.adapt("nsregistry onboard "+name+" --dry-run")
		return &Error{Err: a.explain(err), Code: ExitFailed, Hint: hint}
	} else if err != nil {
		return a.explain(err)
	}
	d := description{GetNamespaceResponse: response}
	if a.install != nil {
		ctx, cancel := context.WithTimeout(ctx, a.connection.RequestTimeout)
		defer cancel()
		if d.report, err = examine(ctx, a.cluster, remote.Target{Namespace: a.install.Namespace, Name: a.install.Name}, name); err != nil {
			d.report = &diagnose.Report{Problems: []diagnose.Problem{}, Unchecked: []string{remote.WithFix(err).Error()}}
		}
		d.report.Quota = nil // The registry's answer has it.
	}
	if a.format.Structured() {
		return a.out.Document(a.format, d)
	}
	printDescription(a.out, d, time.Now())
	return a.out.Err()
}

// description is the document of describe: the record, with the fields of the quota and of the report if there are any.
type description struct {
	*nsregistryv1.GetNamespaceResponse

	report *diagnose.Report
}

func (d description) MarshalJSON() ([]byte, error) {
	parts := []any{message{d.GetNamespace()}}
	if len(d.GetQuota()) > 0 || d.GetQuotaError() != "" {
		parts = append(parts, message{&nsregistryv1.GetNamespaceResponse{Quota: d.GetQuota(), QuotaError: d.GetQuotaError()}})
	}
	if d.report != nil {
		parts = append(parts, d.report)
	}
	// Joining the objects as text keeps the order of their fields.
	var joined bytes.Buffer
	encoder := json.NewEncoder(&joined)
	encoder.SetEscapeHTML(false)
	for _, part := range parts {
		if err := encoder.Encode(part); err != nil {
			return nil, err
		}
	}
	return bytes.ReplaceAll(joined.Bytes(), []byte("}\n{"), []byte(",")), nil
}

func printDescription(out *Terminal, d description, now time.Time) {
	record, report := d.GetNamespace(), cmp.Or(d.report, &diagnose.Report{})
	printFields(out, record, report, now)
	printParts(out, record, now)
	printQuota(out, d.GetNamespaceResponse)
	printFunctions(out, report)
	if objects := record.GetPendingDeletions(); len(objects) > 0 {
		out.Heading("To be deleted, since the config no longer wants them:")
		for _, object := range objects {
			out.Paragraph("  ", object)
		}
	}
	if warnings := record.GetWarnings(); len(warnings) > 0 {
		out.Heading("Warnings:")
		for _, warning := range warnings {
			out.Paragraph("  ", warning.GetMessage())
			if warning.GetFix() != "" {
				out.Paragraph("    ", "Fix: "+warning.GetFix())
			}
		}
	}
	if steps := nextSteps(record); len(steps) > 0 {
		out.Heading("Next step:")
		printAdvice(out, steps)
	}
}

func printFields(out *Terminal, record *nsregistryv1.NamespaceRecord, report *diagnose.Report, now time.Time) {
	fields := out.Table()
	field := func(name string, value Span) {
		if value.Text != "" {
			fields.Row(Plain(name), value)
		}
	}
	field("Name:", Plain(record.GetName()))
	field("Phase:", phaseSpan(record))
	field("Reason:", Plain(record.GetReason()))
	field("Source:", Plain(sourceWord(record.GetSource())))
	field("Profile:", Plain(record.GetProfile()))
	addRoutes(fields, report)
	field("UID:", Plain(record.GetUid()))
	title := "Labels:"
	for _, key := range slices.Sorted(maps.Keys(record.GetLabels())) {
		field(title, Plain(key+"="+record.GetLabels()[key]))
		title = ""
	}
	field("Updated:", Plain(age(record.GetUpdatedAt(), now)+" ago"))
	fields.Flush()
}

func printParts(out *Terminal, record *nsregistryv1.NamespaceRecord, now time.Time) {
	leaving := isWithdrawn(record)
	if !leaving {
		out.Line()
		out.Line(progress(record)...)
	}
	if len(record.GetParts()) > 0 {
		out.Line()
		parts := out.Table("PART", "STATE", "AGE", "DETAIL")
		for _, name := range partNames(record) {
			part := record.GetParts()[name]
			parts.Row(Plain(name), partState(part, leaving), Plain(age(part.GetUpdatedAt(), now)), Plain(partDetail(record, name)))
		}
		parts.Flush()
	}
}

func printQuota(out *Terminal, response *nsregistryv1.GetNamespaceResponse) {
	if problem := response.GetQuotaError(); problem != "" {
		out.Line()
		out.Paragraph("", "Its quota is unknown: "+problem)
	}
	if len(response.GetQuota()) == 0 {
		return
	}
	out.Line()
	table := out.Table("QUOTA", "USED", "ALLOWED")
	for _, usage := range response.GetQuota() {
		shown := Plain(cmp.Or(usage.GetUsed(), "-"))
		used, usedErr := resource.ParseQuantity(usage.GetUsed())
		allowed, allowedErr := resource.ParseQuantity(usage.GetAllowed())
		if usedErr == nil && allowedErr == nil && used.Cmp(allowed) >= 0 {
			shown = Span{shown.Text + " (full)", Red}
		}
		table.Row(Plain(usage.GetResource()), shown, Plain(usage.GetAllowed()))
	}
	table.Flush()
}

func partState(part *nsregistryv1.Part, leaving bool) Span {
	state := word(part.GetState(), "PART_STATE_")
	if leaving && part.GetState() == nsregistryv1.PartState_PART_STATE_REGISTERING {
		state = "removing"
	}
	// Part states share their words, and so their colours, with phases.
	return Span{capitalize(state), phaseColor(state)}
}

// progress returns "✓ created → ✓ access → ✗ control plane".
func progress(record *nsregistryv1.NamespaceRecord) []Span {
	created := nsregistryv1.PartState_PART_STATE_ACTIVE
	if record.GetUid() == "" {
		created = nsregistryv1.PartState_PART_STATE_FAILED
	}
	spans := []Span{step("created", created), Plain(" → "), step("access", record.GetParts()[partAccess].GetState())}
	if profile, ok := record.GetParts()[partProfile]; ok {
		spans = append(spans, Plain(" → "), step("profile", profile.GetState()))
	}
	return append(spans, Plain(" → "), step("control plane", controlPlaneState(record)))
}

// controlPlaneState sums up the subscriber parts. An active phase overrides them,
// since only the registry knows which of them count.
func controlPlaneState(record *nsregistryv1.NamespaceRecord) nsregistryv1.PartState {
	if record.GetPhase() == nsregistryv1.Phase_PHASE_ACTIVE {
		return nsregistryv1.PartState_PART_STATE_ACTIVE
	}
	var states []nsregistryv1.PartState
	for name, part := range record.GetParts() {
		if !strings.HasPrefix(name, provisioningPrefix) {
			states = append(states, part.GetState())
		}
	}
	for _, state := range []nsregistryv1.PartState{
		nsregistryv1.PartState_PART_STATE_FAILED,
		nsregistryv1.PartState_PART_STATE_REGISTERING,
		nsregistryv1.PartState_PART_STATE_ACTIVE,
	} {
		if slices.Contains(states, state) {
			return state
		}
	}
	return nsregistryv1.PartState_PART_STATE_UNSPECIFIED
}

func step(name string, state nsregistryv1.PartState) Span {
	switch state {
	case nsregistryv1.PartState_PART_STATE_ACTIVE:
		return Span{"✓ " + name, Green}
	case nsregistryv1.PartState_PART_STATE_FAILED:
		return Span{"✗ " + name, Red}
	case nsregistryv1.PartState_PART_STATE_REGISTERING:
		return Span{"… " + name, Yellow}
	default:
		return Span{"· " + name, Faint}
	}
}
