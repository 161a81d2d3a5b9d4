package doctor

import (
	"fmt"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

var isolationVerdicts = map[Result]string{
	OK:      "Nothing is loosened. Pods are kept apart as long as the network plugin enforces NetworkPolicies.",
	Warning: "One tenant can reach another, as the findings say.",
	Unknown: "It could not be checked.",
}

// Print writes each check, and then the fixes.
func (r Report) Print(out *cli.Terminal) error {
	table := out.Table()
	table.Row(cli.Plain("Registry:"), cli.Plain(r.User))
	table.Row(cli.Plain("Config:"), cli.Plain(r.Config))
	if r.FissionVersion != "" {
		table.Row(cli.Plain("Fission:"), cli.Plain(r.FissionVersion))
	}
	table.Flush()

	out.Heading("Permissions:")
	table = out.Table()
	for _, run := range runs(r.Permissions) {
		table.Row(mark(run.Result, run.target()), cli.Plain(strings.Join(run.verbs, ", ")), remark(run.Result, run.Purpose))
	}
	table.Flush()

	out.Heading("Objects:")
	table = out.Table()
	for _, check := range r.Objects {
		name := strings.TrimPrefix(check.Namespace+"/"+check.Name, "/")
		table.Row(mark(check.Result, check.Kind+" "+name), remark(check.Result, check.Purpose))
	}
	table.Flush()

	if len(r.Findings) > 0 {
		out.Heading("Findings:")
	}
	for _, finding := range r.Findings {
		out.Line(mark(finding.Result, finding.Problem))
		out.Line(cli.Plain("    " + finding.Fix))
		for _, command := range finding.Commands {
			out.Command(command)
		}
	}

	out.Heading("Isolation:")
	out.Line(mark(r.Isolation, isolationVerdicts[r.Isolation]))

	if len(r.Fixes) > 0 {
		out.Heading("To fix:")
	}
	for _, fix := range r.Fixes {
		out.Line()
		out.Paragraph("# ", fix.Advice)
		// Not indented, or the here-document would not end when pasted.
		for line := range strings.SplitSeq(fix.Script, "\n") {
			out.Line(cli.Plain(line))
		}
	}

	out.Line()
	switch unknown := r.count(Unknown); {
	case unknown > 0:
		out.Linef("This kubeconfig may not read %s: run doctor as an administrator to check everything.", cli.Count(unknown, "object"))
	case r.Gaps() == 0 && len(r.Findings) > 0:
		out.Linef("All %d checks passed, with %s.", r.count(OK), cli.Count(len(r.Findings), "warning"))
	case r.Gaps() == 0:
		out.Linef("All %d checks passed.", r.count(OK))
	}
	return out.Err()
}

func (c PermissionCheck) target() string {
	target := c.Resource
	if c.Name != "" {
		target += "/" + c.Name
	}
	if c.Namespace != "" {
		target += " in " + c.Namespace
	}
	return target
}

func mark(result Result, what string) cli.Span {
	switch result {
	case OK:
		return cli.Span{Text: "  ✓ " + what, Color: cli.Green}
	case Missing, Empty, Wrong:
		return cli.Span{Text: "  ✗ " + what, Color: cli.Red}
	case Warning:
		return cli.Span{Text: "  ! " + what, Color: cli.Yellow}
	default:
		return cli.Span{Text: "  ? " + what, Color: cli.Yellow}
	}
}

func remark(result Result, purpose string) cli.Span {
	if result == OK {
		return cli.Span{}
	}
	return cli.Plain(fmt.Sprintf("%s; needed to %s", result, purpose))
}
