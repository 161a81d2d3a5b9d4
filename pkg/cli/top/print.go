package top

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

// PrintTable prints the first rows, or all of them if limit is zero.
func (r *Report) PrintTable(out *cli.Terminal, limit int) error {
	rows := r.Tenants
	if limit > 0 {
		rows = rows[:min(limit, len(rows))]
	}
	table := out.Table("TENANT", "STATE", "CALLS/S", "ERRORS/S", "COLD-STARTS", "PODS", "UNREADY", "QUOTA")
	for _, row := range rows {
		table.Row(cli.Plain(row.Name), cli.Plain(row.State), cell(row.CallsPerSecond, 1, ""), cell(row.ErrorsPerSecond, 1, cli.Red),
			cell(row.ColdStarts, 0, ""), cell(row.Pods, 0, ""), cell(row.UnreadyPods, 0, cli.Red), quotaCell(row))
	}
	table.Flush()
	if left := len(r.Tenants) - len(rows); left > 0 {
		out.Line(cli.Span{Text: fmt.Sprintf("… and %d more; --limit 0 shows all", left), Color: cli.Faint})
	}
	return out.Err()
}

// cell has the colour if its figure is above zero.
func cell(figure *float64, decimals int, color cli.Color) cli.Span {
	if figure == nil {
		return cli.Span{Text: "?", Color: cli.Yellow}
	}
	if *figure == 0 {
		color = ""
	}
	return cli.Span{Text: strconv.FormatFloat(*figure, 'f', decimals, 64), Color: color}
}

func quotaCell(row Row) cli.Span {
	if row.QuotaPercent == nil {
		return cell(nil, 0, "")
	}
	if row.QuotaResource == "" {
		return cli.Plain("-")
	}
	span := cli.Plain(fmt.Sprintf("%.0f%% of %s", math.Floor(*row.QuotaPercent), row.QuotaResource))
	if *row.QuotaPercent >= 100 {
		span.Color = cli.Red
	}
	return span
}

// PrintGaps says which columns are missing, and why.
func (r *Report) PrintGaps(out *cli.Terminal) {
	for _, gap := range r.Gaps {
		title := "Missing"
		if gap.Partial {
			title = "Too low"
		}
		out.Line(cli.Span{Text: fmt.Sprintf("%s: %s. ", title, strings.Join(Names(gap.Columns), ", ")), Color: cli.Yellow}, cli.Plain(gap.Error))
	}
}

// Names returns columns as text.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = string(column)
	}
	return names
}
