package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	none = "<none>"

	partAccess         = "provisioning.access"
	partProfile        = "provisioning.profile"
	provisioningPrefix = "provisioning."
)

// word turns an enum value such as PHASE_ACTIVE into "active".
func word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

func capitalize(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

func phaseWord(phase nsregistryv1.Phase) string { return word(phase, "PHASE_") }

func sourceWord(source nsregistryv1.Source) string { return word(source, "SOURCE_") }

// Phases lists the values of --phase.
func Phases() []string { return words[nsregistryv1.Phase](nsregistryv1.Phase_name, phaseWord) }

// Sources lists the values of --source.
func Sources() []string { return words[nsregistryv1.Source](nsregistryv1.Source_name, sourceWord) }

func words[E ~int32](names map[int32]string, toWord func(E) string) []string {
	var all []string
	for _, number := range slices.Sorted(maps.Keys(names))[1:] {
		all = append(all, toWord(E(number)))
	}
	return all
}

// phaseSpan shows a hold or a warning beside the phase, as kubectl shows a cordoned node.
func phaseSpan(record *nsregistryv1.NamespaceRecord) Span {
	states := []string{capitalize(phaseWord(record.GetPhase()))}
	if record.GetRemovalHeld() {
		states = append(states, holdOf(record).state)
	}
	if slices.ContainsFunc(record.GetWarnings(), func(w *nsregistryv1.Warning) bool {
		return w.GetReasonCode() == nsregistryv1.ReasonCode_REASON_CODE_CONTESTED
	}) {
		states = append(states, "Contested")
	} else if len(record.GetWarnings()) > 0 {
		states = append(states, "Warning")
	}
	span := Span{strings.Join(states, ","), phaseColor(phaseWord(record.GetPhase()))}
	if len(states) > 1 && span.Color == Green {
		span.Color = Yellow
	}
	return span
}

// reasonOf is the record's reason or, failing that, its first warning.
func reasonOf(record *nsregistryv1.NamespaceRecord) string {
	if record.GetReason() == "" && len(record.GetWarnings()) > 0 {
		return record.GetWarnings()[0].GetMessage()
	}
	return record.GetReason()
}

// isSuspended is true from the moment that a suspension begins to take the tenant from the components.
func isSuspended(record *nsregistryv1.NamespaceRecord) bool {
	return record.GetPhase() == nsregistryv1.Phase_PHASE_SUSPENDED || record.GetReasonCode() == nsregistryv1.ReasonCode_REASON_CODE_SUSPENDING
}

// isRemoved is also true for a namespace with no record.
func isRemoved(record *nsregistryv1.NamespaceRecord) bool {
	return record == nil || record.GetPhase() == nsregistryv1.Phase_PHASE_REMOVED
}

// isWithdrawn is true while components are not meant to serve the namespace.
func isWithdrawn(record *nsregistryv1.NamespaceRecord) bool {
	return isRemoved(record) || isSuspended(record) || record.GetPhase() == nsregistryv1.Phase_PHASE_DEREGISTERING
}

func phaseColor(phase string) Color {
	switch phase {
	case phaseWord(nsregistryv1.Phase_PHASE_ACTIVE):
		return Green
	case phaseWord(nsregistryv1.Phase_PHASE_FAILED):
		return Red
	case phaseWord(nsregistryv1.Phase_PHASE_REMOVED):
		return Faint
	default:
		return Yellow
	}
}

// partNames orders a record's parts as the work goes: provisioning first.
func partNames(record *nsregistryv1.NamespaceRecord) []string {
	var provisioning, subscribers []string
	for _, name := range slices.Sorted(maps.Keys(record.GetParts())) {
		if strings.HasPrefix(name, provisioningPrefix) {
			provisioning = append(provisioning, name)
		} else {
			subscribers = append(subscribers, name)
		}
	}
	return append(provisioning, subscribers...)
}

// componentOf returns "buildermgr" for "buildermgr.env".
func componentOf(part string) string {
	component, _, _ := strings.Cut(part, ".")
	return component
}

// lacksInstance reports whether a part waits for a component that is not connected.
func lacksInstance(part *nsregistryv1.Part) bool {
	return part.GetReasonCode() == nsregistryv1.ReasonCode_REASON_CODE_NO_INSTANCE
}

func lacksProvisioning(record *nsregistryv1.NamespaceRecord) bool {
	if phase := record.GetPhase(); phase != nsregistryv1.Phase_PHASE_REGISTERING && phase != nsregistryv1.Phase_PHASE_FAILED {
		return false
	}
	return slices.ContainsFunc([]string{partAccess, partProfile}, func(name string) bool {
		part, ok := record.GetParts()[name]
		return ok && part.GetState() != nsregistryv1.PartState_PART_STATE_ACTIVE
	})
}

// partDetail is what a part that is not active has to say.
func partDetail(record *nsregistryv1.NamespaceRecord, name string) string {
	part := record.GetParts()[name]
	switch {
	case part.GetLastError() != "":
		return part.GetLastError()
	case lacksInstance(part):
		return "no instance of " + componentOf(name) + " is connected"
	case len(part.GetWaitingFor()) > 0 && lacksProvisioning(record):
		// The instances get no event until provisioning is done.
		return "waiting for provisioning"
	case len(part.GetWaitingFor()) > 0:
		return "waiting for " + strings.Join(part.GetWaitingFor(), ", ")
	default:
		return ""
	}
}

func age(since *timestamppb.Timestamp, now time.Time) string {
	if since == nil {
		return "-"
	}
	// The registry's clock may be ahead of ours.
	return duration.HumanDuration(max(now.Sub(since.AsTime()), 0))
}

// Count returns "1 namespace" or "2 namespaces".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Some joins the first few names, and counts the rest.
func Some(names []string) string { return some(names, len(names)) }

// some joins the first few names, and counts the rest of the total.
func some(names []string, total int) string {
	const most = 5
	shown := names[:min(len(names), most)]
	if total <= len(shown) {
		return strings.Join(shown, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
}

// NamespaceName checks one argument, which may be written as namespace/NAME.
func NamespaceName(arg string) (string, error) {
	names, err := namespaceNames([]string{arg})
	if err != nil {
		return "", err
	}
	return names[0], nil
}

// namespaceNames checks arguments, and returns them sorted and each once. It
// accepts kubectl's "namespace/NAME" too, so that its -o name can be passed on.
func namespaceNames(args []string) ([]string, error) {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = strings.TrimPrefix(strings.TrimPrefix(arg, "namespace/"), "ns/")
		if len(validation.IsDNS1123Label(names[i])) > 0 {
			return nil, Usage(fmt.Errorf("%q is not a namespace name: use up to 63 lower-case letters, digits and inner hyphens", arg))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
