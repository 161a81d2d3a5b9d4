package plan

import (
	"fmt"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

var actionColors = map[Action]cli.Color{Add: cli.Green, Change: cli.Yellow, Suspend: cli.Red, Remove: cli.Red, Hold: cli.Red, Wait: cli.Faint}

// Print writes the plan for people.
func (p Plan) Print(out *cli.Terminal) error {
	// A plan made without serve's environment is wrong, and this is where it shows.
	out.Linef("Selector: %s", p.Selector)
	out.Linef("Static:   %s", strings.Join(p.Static, ","))

	tenants, objects := map[Action]int{}, map[provision.Action]int{}
	for _, tenant := range p.Tenants {
		tenants[tenant.Action]++
		note := ""
		if tenant.Profile != "" {
			note = " (profile " + tenant.Profile + ")"
		} else if tenant.Reason != "" {
			note = " (" + tenant.Reason + ")"
		}
		out.Line()
		out.Line(cli.Span{Text: string(tenant.Action) + " " + tenant.Name, Color: actionColors[tenant.Action]}, cli.Plain(note))
		for _, object := range tenant.Objects {
			objects[object.Action]++
			out.Linef("  %-8s%s", object.Action, object)
			printDifferences(out, object.Differences)
		}
	}

	out.Line()
	out.Linef("Tenants: %s", counts(
		count{tenants[Add], "to add"}, count{tenants[Change], "to change"}, count{tenants[Suspend], "to suspend"},
		count{tenants[Remove], "to remove"}, count{tenants[Hold], "held"}, count{tenants[Wait], "waiting"}, count{p.Unchanged, "unchanged"}))
	out.Linef("Objects: %s", counts(
		count{objects[provision.Create], "to create"}, count{objects[provision.Update], "to change"},
		count{objects[provision.Replace], "to replace"}, count{objects[provision.Delete], "to delete"},
		count{objects[provision.Keep], "to keep"}, count{objects[provision.Revert], "to revert"},
		count{objects[provision.Unbind], "to unbind"}, count{objects[provision.Blocked], "blocked"}))
	if tenants[Hold] > 0 {
		out.Linef("A held tenant is served as it is until it is selected again, or its loss is approved with 'nsregistry approve-removals'.")
	}
	for _, warning := range p.Warnings {
		out.Line(cli.Span{Text: "warning: ", Color: cli.Yellow}, cli.Plain(warning))
	}
	for _, note := range p.Notes {
		out.Line(cli.Span{Text: "note: ", Color: cli.Faint}, cli.Plain(note))
	}
	return out.Err()
}

// maxValueBytes keeps a copied certificate bundle to one line. JSON output has it whole.
const maxValueBytes = 120

func printDifferences(out *cli.Terminal, differences []provision.Difference) {
	line := func(sign, field, value string, color cli.Color) {
		if value != "" {
			out.Line(cli.Span{Text: fmt.Sprintf("          %s %s: %s", sign, field, text.Cut(value, maxValueBytes)), Color: color})
		}
	}
	for _, difference := range differences {
		line("-", difference.Field, difference.Old, cli.Red)
		line("+", difference.Field, difference.New, cli.Green)
	}
}

type count struct {
	n    int
	what string
}

func counts(all ...count) string {
	var parts []string
	for _, c := range all {
		if c.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c.n, c.what))
		}
	}
	if len(parts) == 0 {
		return "no change"
	}
	return strings.Join(parts, ", ")
}
