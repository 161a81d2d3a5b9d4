package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/diagnose"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// MayNotAskRegistry reports whether [Connect] failed as it does for a tenant's developer. Under
// the command exec, which shows only the tenant's Deployments, no install is found.
func MayNotAskRegistry(err error) bool {
	return errors.As(err, new(*remote.RefusedError)) || errors.As(err, new(remote.NotFoundError))
}

// DescribeAsDeveloper is [Admin.Describe] without the registry's record.
func DescribeAsDeveloper(ctx context.Context, connection Connection, output Output, name string) error {
	name, err := NamespaceName(name)
	if err != nil {
		return err
	}
	cluster, err := connection.Kubeconfig.Load()
	if err != nil {
		return err
	}
	report, err := examine(ctx, cluster, connection.Target, name)
	if err != nil {
		return ExplainInOneLine(err)
	}
	if report.Condition == nil {
		return &Error{Err: fmt.Errorf("%s is not a tenant", name), Code: ExitFailed, Hint: "ask the platform team to run: nsregistry onboard " + name}
	}

	out := NewTerminal(output.Stdout)
	out.invocation = output.Invocation.with(connection)
	if output.Format.Structured() {
		return out.Document(output.Format, struct {
			Name string `json:"name"`
			*diagnose.Report
		}{name, report})
	}
	fields, condition := out.Table(), report.Condition
	fields.Row(Plain("Name:"), Plain(name))
	state := Span{fmt.Sprintf("%s=%s (%s)", condition.Type, condition.Status, condition.Reason), Red}
	if condition.Status == corev1.ConditionTrue {
		state.Color = Green
	}
	fields.Row(Plain("Condition:"), state)
	fields.Row(Plain("Message:"), Plain(condition.Message))
	addRoutes(fields, report)
	fields.Flush()
	quota := &nsregistryv1.GetNamespaceResponse{}
	for _, usage := range report.Quota {
		quota.Quota = append(quota.Quota, &nsregistryv1.QuotaUsage{Resource: string(usage.Resource), Used: usage.Used.String(), Allowed: usage.Allowed.String()})
	}
	printQuota(out, quota)
	printFunctions(out, report)
	return out.Err()
}

// examine goes on with the default settings if it may not read the install's.
func examine(ctx context.Context, cluster *remote.Cluster, target remote.Target, name string) (*diagnose.Report, error) {
	settings, unread := cluster.Settings(ctx, target, remote.Developers)
	if unread != nil && !errors.As(unread, new(*remote.RefusedError)) {
		return nil, unread
	}
	report, err := diagnose.Examine(ctx, cluster, settings, name)
	if err == nil && unread != nil {
		report.Unchecked = append(report.Unchecked, "the URL prefix is unknown, since "+remote.WithFix(unread).Error())
	}
	return report, err
}

func addRoutes(fields *Table, report *diagnose.Report) {
	if report.PathPrefix != "" {
		fields.Row(Plain("URL prefix:"), Plain(report.PathPrefix))
	}
	if report.Host != "" {
		fields.Row(Plain("Host:"), Plain(report.Host))
	}
}

// printFunctions shows a problem once, however many functions have it.
func printFunctions(out *Terminal, report *diagnose.Report) {
	var distinct []diagnose.Problem
	functions := map[diagnose.Problem][]string{}
	for _, problem := range report.Problems {
		name := problem.Function
		problem.Function = ""
		if !slices.Contains(distinct, problem) {
			distinct = append(distinct, problem)
		}
		functions[problem] = append(functions[problem], name)
	}
	if len(distinct) > 0 {
		out.Heading("Functions that cannot answer:")
	} else if report.FunctionCount > 0 {
		out.Line()
		out.Linef("Found no problem with its %s.", Count(report.FunctionCount, "function"))
	}
	for i, problem := range distinct {
		if i > 0 {
			out.Line()
		}
		out.Line(Plain("  "), Span{some(functions[problem], len(functions[problem])), Red})
		out.Paragraph("    ", problem.Message)
		out.Paragraph("    ", problem.NextStep)
		out.Command(problem.Command)
	}
	if len(report.Unchecked) > 0 {
		out.Heading("Not checked:")
		for _, line := range report.Unchecked {
			out.Line(Plain("  " + line))
		}
	}
}
