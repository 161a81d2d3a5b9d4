package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// refusedByRBAC tells the refusals that doctor can explain from those of quotas
// and admission, which say "forbidden" too.
var refusedByRBAC = regexp.MustCompile(`forbidden: [Uu]ser "`)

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
func (t *Terminal) Command(command string) { t.Line(Plain("    "), Span{command, Bold}) }

// nextSteps says what an operator can do about a record. It is empty for a
// tenant that is simply active.
func nextSteps(record *nsregistryv1.NamespaceRecord) []advice {
	name, phase := record.GetName(), record.GetPhase()
	var steps []advice
	add := func(text, command string) {
		if step := (advice{text, command}); !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}

	if record.GetRemovalHeld() {
		add("To keep it, restore its label or the registry's configuration. To remove it:",
			"nsregistry approve-removals "+name)
	}
	if phase == nsregistryv1.Phase_PHASE_DISCOVERED && record.GetUid() == "" {
		add("Create the namespace, or take it out of the static list:", "kubectl create namespace "+name)
	}
	for _, partName := range partNames(record) {
		part, component := record.GetParts()[partName], componentOf(partName)
		failed := part.GetState() == nsregistryv1.PartState_PART_STATE_FAILED
		if refusedByRBAC.MatchString(part.GetLastError()) {
			add("The API server refused a request. Look for missing roles and permissions:", "nsregistry doctor")
		}
		switch {
		case failed && strings.HasPrefix(partName, provisioningPrefix):
			add("Fix what the error names. It is retried anyway, but to retry now:", "nsregistry resync "+name)
		case failed:
			add(fmt.Sprintf("Fix the cause; the log of %s may say more. It is retried anyway, but to retry now:", component),
				fmt.Sprintf("nsregistry resync %s --component %s", name, component))
		case lacksInstance(partName, part):
			add("Start what is not connected, or read in its log why it cannot connect. Then check:",
				"nsregistry status")
		}
	}
	if len(steps) > 0 {
		return steps
	}

	switch phase {
	case nsregistryv1.Phase_PHASE_REGISTERING:
		add("Nothing has failed. Wait for it:", "nsregistry wait "+name)
	case nsregistryv1.Phase_PHASE_DEREGISTERING:
		add("Select it again to cancel the removal, or wait for that to finish:", "nsregistry wait --for removed "+name)
	case nsregistryv1.Phase_PHASE_REMOVED:
		add("Select it again to have it served.", "")
	default:
	}
	return steps
}
