package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// hold is one kind of change that awaits approval, in the words of each view.
type hold struct {
	code nsregistryv1.ReasonCode
	// state stands beside the phase.
	state string
	// subject comes before the namespaces' names, and noun is what status counts.
	subject, noun string
	// outcome is what an approval does, and choice introduces the command for it.
	outcome, choice string
	// leadsTo is the value of --for that an approval brings about, if any.
	leadsTo string
}

var holds = []hold{{
	code: nsregistryv1.ReasonCode_REASON_CODE_REMOVAL_HELD, state: "RemovalHeld", leadsTo: ForRemoved,
	subject: "The removal of", noun: "removal",
	outcome: "these are taken from every component, Fission's workloads in them are deleted, and their access is revoked",
	choice:  "To keep it, restore its label or the registry's configuration. To remove it:",
}, {
	code: nsregistryv1.ReasonCode_REASON_CODE_SUSPENSION_HELD, state: "SuspensionHeld", leadsTo: ForSuspended,
	subject: "The suspension of", noun: "suspension",
	outcome: "these are suspended, and Fission's workloads in them are deleted",
	choice:  "To keep it served, resume it. To suspend it:",
}, {
	code: nsregistryv1.ReasonCode_REASON_CODE_DELETIONS_HELD, state: "DeletionsHeld",
	subject: "The deletion of objects in", noun: "deletion",
	outcome: "these stay served, but lose the objects that the config no longer wants",
	choice:  "To keep those objects, restore the registry's configuration or the labels. To delete them:",
}}

// holdOf says what is held for a record.
func holdOf(record *nsregistryv1.NamespaceRecord) hold {
	return holds[max(0, slices.IndexFunc(holds, func(h hold) bool { return h.code == record.GetReasonCode() }))]
}

// heldSentence sums up the summary's held_counts for status.
func heldSentence(counts map[string]int32, names string) string {
	subject := holds[0].subject
	var kinds []string
	for _, h := range holds {
		if n := counts[word(h.code, "REASON_CODE_")]; n > 0 {
			subject, kinds = h.subject, append(kinds, Count(int(n), h.noun))
		}
	}
	if len(kinds) > 1 {
		return fmt.Sprintf("%s await approval, for %s:", strings.Join(kinds, " and "), names)
	}
	return fmt.Sprintf("%s %s awaits approval:", subject, names)
}

// printHeld shows, for each kind of hold, what an approval does and to whom.
func printHeld(out *Terminal, held []*nsregistryv1.NamespaceRecord, now time.Time) {
	for _, h := range holds {
		records := slices.DeleteFunc(slices.Clone(held), func(record *nsregistryv1.NamespaceRecord) bool { return holdOf(record) != h })
		if len(records) == 0 {
			continue
		}
		out.Paragraph("", "Once approved, "+h.outcome+":")
		out.Line()
		if h.code == nsregistryv1.ReasonCode_REASON_CODE_DELETIONS_HELD {
			table := out.Table("NAME", "PHASE", "OBJECTS")
			for _, record := range records {
				table.Row(Plain(record.GetName()), phaseSpan(record), Plain(strings.Join(record.GetPendingDeletions(), ", ")))
			}
			table.Flush()
		} else {
			printRecords(recordTable(out, false), records, now)
		}
		out.Line()
	}
}
