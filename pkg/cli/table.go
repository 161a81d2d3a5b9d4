package cli

import (
	"strings"
	"unicode/utf8"
)

const (
	columnGap = 3
	// With less room than this, or off a terminal, text is left as it is.
	minRoom = 24
)

// Table prints rows in columns, as kubectl does. On a terminal the last column
// wraps within itself. Widths only grow, so rows printed later line up.
type Table struct {
	out    *Terminal
	widths []int
	rows   [][]Span
	// fit is wrap or clip.
	fit func(s string, room int) []string
}

// Table starts a table, with a header row if any titles are given.
func (t *Terminal) Table(titles ...string) *Table {
	table := &Table{out: t, fit: wrap}
	if len(titles) > 0 {
		header := make([]Span, len(titles))
		for i, title := range titles {
			header[i] = Plain(title)
		}
		table.Row(header...)
	}
	return table
}

// Row adds a row for the next Flush.
func (t *Table) Row(cells ...Span) {
	row := make([]Span, len(cells))
	for i, cell := range cells {
		row[i] = Span{safe(cell.Text), cell.Color}
		t.reserve(i, row[i].Text)
	}
	t.rows = append(t.rows, row)
}

// reserve makes a column at least as wide as s.
func (t *Table) reserve(column int, s string) {
	for len(t.widths) <= column {
		t.widths = append(t.widths, 0)
	}
	t.widths[column] = max(t.widths[column], utf8.RuneCountInString(s))
}

// Flush prints the rows added since the last call.
func (t *Table) Flush() {
	for _, row := range t.rows {
		t.print(row)
	}
	t.rows = nil
}

func (t *Table) print(row []Span) {
	var lead []Span
	indent := 0
	for i, cell := range row[:len(row)-1] {
		width := t.widths[i] + columnGap
		lead = append(lead, cell, Plain(strings.Repeat(" ", width-utf8.RuneCountInString(cell.Text))))
		indent += width
	}
	last := row[len(row)-1]
	for _, line := range t.fit(last.Text, t.out.columns-indent) {
		t.out.Line(append(lead, Span{line, last.Color})...)
		lead = []Span{Plain(strings.Repeat(" ", indent))}
	}
}

// clip cuts s to room characters.
func clip(s string, room int) []string {
	if runes := []rune(s); room >= minRoom && len(runes) > room {
		s = string(runes[:room-1]) + "…"
	}
	return []string{s}
}

// wrap breaks s into lines of at most room characters, between words if it can.
func wrap(s string, room int) []string {
	var lines []string
	rest := []rune(s)
	for room >= minRoom && len(rest) > room {
		end := room
		for end > 0 && rest[end] != ' ' {
			end--
		}
		next := end + 1
		if end == 0 {
			end, next = room, room
		}
		lines = append(lines, string(rest[:end]))
		rest = rest[next:]
	}
	return append(lines, string(rest))
}
