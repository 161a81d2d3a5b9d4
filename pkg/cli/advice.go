package cli

import (
	"fmt"
	"slices"
	"strings"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// advice is a sentence, and the command that it leads to, if any.
type advice struct{ text, command string }

func printAdvice(out *Terminal, all []advice) {
	for _, a := range all {
		out.Paragraph("  ", a.text)
		if a.command != "" {
			out.Command(a.command)
		}
	}
}

// Paragraph writes indented text, which a terminal gets wrapped between words.
func (t *Terminal) Paragraph(indent, s string) {
	for _, line := range wrap(safe(s), t.columns-len(indent)) {
		t.Line(Plain(indent + line))
	}
}

// Command writes a command for the reader to run. It stays on one line, to be copied.
func (t *Terminal) Command(command string) {
	t.Line(Plain("    "), Span{t.invocation.adapt(command), Bold})
}

// nextSteps says what an operator can do about a record. It is empty for a
// tenant that is simply active.
func nextSteps(record *nsregistryv1.NamespaceRecord) []advice {
	name, phase := record.GetName(), record.GetPhase()
	var steps []advice
	if record.GetRemovalHeld() {
		steps = append(steps, advice{holdOf(record).choice, "nsregistry approve-removals " + name})
	}
	if phase == nsregistryv1.Phase_PHASE_DISCOVERED && record.GetUid() == "" {
		steps = append(steps, advice{"Create the namespace, or take it out of the static list:", "kubectl create namespace " + name})
	}
	for _, part := range partNames(record) {
		for _, step := range partSteps(name, part, record.GetParts()[part]) {
			if !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
	}

	switch {
	case isSuspended(record):
		return append(steps, advice{"To have it served again:", "nsregistry resume " + name})
	case len(steps) > 0:
		return steps
	case phase == nsregistryv1.Phase_PHASE_REGISTERING:
		return []advice{{"Nothing has failed. Wait for it:", "nsregistry wait " + name}}
	case record.GetReasonCode() == nsregistryv1.ReasonCode_REASON_CODE_UNSELECTED:
		return []advice{{"To keep it:", "nsregistry onboard " + name}}
	case record.GetFix() != "":
		return []advice{{text: "Fix: " + record.GetFix()}}
	case phase == nsregistryv1.Phase_PHASE_DEREGISTERING:
		return []advice{{"Select it again to cancel the removal, or wait for that to finish:", "nsregistry wait --for removed " + name}}
	case phase == nsregistryv1.Phase_PHASE_REMOVED:
		return []advice{{"To have it served again:", "nsregistry onboard " + name}}
	default:
		return nil
	}
}

func partSteps(tenant, name string, part *nsregistryv1.Part) []advice {
	if lacksInstance(part) {
		return []advice{{"Start what is not connected, or read in its log why it cannot connect. Then check:", "nsregistry status"}}
	}
	if part.GetState() != nsregistryv1.PartState_PART_STATE_FAILED {
		return nil
	}
	var steps []advice
	switch part.GetReasonCode() {
	case nsregistryv1.ReasonCode_REASON_CODE_PERMISSION_MISSING:
		steps = append(steps, advice{"The API server refused a request. Look for missing roles and permissions:", "nsregistry doctor"})
	case nsregistryv1.ReasonCode_REASON_CODE_COMPONENT_FAILED:
		// A component sends only text, in its own words, so the cause is for the reader to judge.
		steps = append(steps, advice{"If the error is a refusal by the API server, look for missing roles:", "nsregistry doctor"})
	default:
	}
	component := componentOf(name)
	switch {
	case strings.HasPrefix(name, provisioningPrefix):
		return append(steps, advice{"Fix what the error names. It is retried anyway, but to retry now:", "nsregistry resync " + tenant})
	case part.GetReasonCode() == nsregistryv1.ReasonCode_REASON_CODE_ACK_TIMEOUT:
		return append(steps, advice{fmt.Sprintf("Read the log of the instance of %s that has timed out, or restart it. To find it:", component), "nsregistry status"})
	default:
		return append(steps, advice{
			fmt.Sprintf("Fix the cause; the log of %s may say more. It is retried anyway, but to retry now:", component),
			fmt.Sprintf("nsregistry resync %s --component %s", tenant, component),
		})
	}
}
