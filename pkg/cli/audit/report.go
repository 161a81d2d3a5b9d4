package audit

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

// Report is the result of an audit. Its JSON form is what scripts read.
type Report struct {
	// Objects counts the objects of Fission's kinds that were read.
	Objects  int       `json:"objects"`
	Findings []Finding `json:"findings"`
}

// Finding is one thing wrong with one object.
type Finding struct {
	Check     Check  `json:"check"`
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Field     string `json:"field,omitempty"`
	// Message gives the problem and the fix, for people.
	Message string `json:"message"`
}

// Check is a kind of finding.
type Check string

// The values of Check.
const (
	CheckGuard     Check = "Guard"
	CheckCollision Check = "Collision"
	CheckNotServed Check = "NotServed"
)

// violation is a rule broken by one field, in the words of the admission policy.
type violation struct{ field, message string }

type violations []violation

func (all *violations) addIf(broken bool, field, message string) {
	if broken {
		*all = append(*all, violation{field, message})
	}
}

func (r *Report) add(check Check, kind string, object metav1.Object, v violation) {
	r.Findings = append(r.Findings, Finding{
		Check: check, Namespace: object.GetNamespace(), Kind: kind, Name: object.GetName(), Field: v.field, Message: v.message,
	})
}

// Print writes the findings as a table.
func (r Report) Print(out *cli.Terminal) error {
	if len(r.Findings) == 0 {
		out.Linef("No finding in %s of Fission's.", cli.Count(r.Objects, "object"))
		return out.Err()
	}
	table := out.Table("NAMESPACE", "OBJECT", "CHECK", "FIELD", "PROBLEM")
	for _, f := range r.Findings {
		table.Row(cli.Plain(f.Namespace), cli.Plain(f.Kind+"/"+f.Name), cli.Plain(string(f.Check)), cli.Plain(cmp.Or(f.Field, "-")), cli.Plain(f.Message))
	}
	table.Flush()
	return out.Err()
}
