package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/top"
)

type topOptions struct {
	settingsFlags

	format            cli.Format
	sort              string
	limit             int
	watch             bool
	interval, timeout time.Duration
}

func newTopCommand() *cobra.Command {
	var o topOptions
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Rank tenants by calls, errors, cold starts, pods and quota",
		Long: `Rank the tenants, from the metrics of Fission's pods and from the API server. Calls
and errors are measured for a second; cold starts count from the executor's start.
If a source is down, its columns show "?", and a line says why.`,
		Example: `  nsregistry top
  nsregistry top --sort unready --watch`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	columns := top.Names(top.Columns)
	cmd.Flags().StringVar(&o.sort, "sort", string(top.Calls), "the `column` to rank by: "+strings.Join(columns, ", "))
	cmd.Flags().IntVar(&o.limit, "limit", 20, "how many `rows` the table has at most; 0 means all")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "measure again and again")
	cmd.Flags().DurationVar(&o.interval, "interval", 5*time.Second, "the pause between the measurements of --watch")
	cmd.Flags().DurationVar(&o.timeout, "request-timeout", 5*time.Second, "how long to wait for each source")
	completeFlag(cmd, "sort", oneOf(columns...))
	addOutputFlag(cmd, &o.format)
	o.addTo(cmd)
	return cmd
}

func (o *topOptions) validate() error {
	switch {
	case !slices.Contains(top.Columns, top.Column(o.sort)):
		return fmt.Errorf("--sort: %q is no column; use one of %s", o.sort, strings.Join(top.Names(top.Columns), ", "))
	case o.limit < 0:
		return errors.New("--limit must not be negative; 0 shows all")
	case o.interval <= 0 || o.timeout <= 0:
		return errors.New("--interval and --request-timeout must be above zero, such as 5s")
	default:
		return nil
	}
}

func (o *topOptions) run(cmd *cobra.Command) error {
	if err := o.validate(); err != nil {
		return usageError(err)
	}
	cluster, err := o.load()
	if err != nil {
		return err
	}
	ctx, meter := cmd.Context(), &top.Meter{Cluster: cluster, Timeout: o.timeout}
	if meter.Settings, err = cluster.Settings(ctx, o.install, remote.Top); err != nil {
		return cli.ExplainInOneLine(err)
	}
	out, notes := cli.NewTerminal(cmd.OutOrStdout()), cli.NewTerminal(cmd.ErrOrStderr())
	for first := true; first || o.watch && sleep(ctx, o.interval); first = false {
		report, err := meter.Measure(ctx, top.Column(o.sort))
		switch {
		case err != nil && first:
			return cli.ExplainInOneLine(err)
		case err == nil:
			if err := o.print(out, report, first); err != nil {
				return err
			}
			report.PrintGaps(notes)
		case ctx.Err() == nil:
			notes.Line(cli.Span{Text: "Retrying: " + err.Error(), Color: cli.Faint})
		}
	}
	return nil
}

func (o *topOptions) print(out *cli.Terminal, report *top.Report, first bool) error {
	if o.format.Structured() {
		if o.format == cli.FormatYAML && !first {
			out.Linef("---")
		}
		return out.Document(o.format, report)
	}
	if o.watch && !out.Clear() && !first {
		out.Line()
	}
	return report.PrintTable(out, o.limit)
}

// sleep reports whether ctx is still live afterwards.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
