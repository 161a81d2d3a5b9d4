package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxLineBytes is far above any text that a registry sends, even spelled out.
const maxLineBytes = 16 << 10

// Color is an ANSI graphic rendition. The zero value is the default one.
type Color string

// The colours in use.
const (
	Bold   Color = "1"
	Faint  Color = "2"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
)

// Span is text of any origin, in one colour.
type Span struct {
	Text  string
	Color Color
}

// Plain is a Span in the default colour.
func Plain(s string) Span { return Span{Text: s} }

// Terminal is an output stream that may or may not be a terminal. All text
// passes through it, and it lets no control character out but its own.
type Terminal struct {
	w io.Writer
	// columns is zero unless w is a terminal that can redraw a line.
	columns int
	color   bool
	// transient is true while the cursor's line holds text to be erased.
	transient bool
	// invocation is how the reader starts this program.
	invocation Invocation
	err        error
}

// NewTerminal finds out what w can show. It honours NO_COLOR and TERM=dumb.
func NewTerminal(w io.Writer) *Terminal {
	t := &Terminal{w: w}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return t
	}
	t.columns = 80
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		t.columns = columns
	}
	t.color = os.Getenv("NO_COLOR") == ""
	return t
}

// Err returns the first error in writing.
func (t *Terminal) Err() error { return t.err }

// Line writes the spans as one line.
func (t *Terminal) Line(spans ...Span) {
	t.write(strings.TrimRight(t.paint(spans), " ") + "\n")
}

// Linef writes one formatted line.
func (t *Terminal) Linef(format string, args ...any) {
	t.Line(Plain(fmt.Sprintf(format, args...)))
}

// Heading writes an empty line and a title.
func (t *Terminal) Heading(title string) {
	t.Line()
	t.Line(Span{title, Bold})
}

// Failure writes an error and its hint. Further lines of either are indented.
func (t *Terminal) Failure(failure Error) {
	t.labelled(Span{"error: ", Red}, failure.Err.Error())
	if failure.Hint != "" {
		t.labelled(Span{"hint: ", Yellow}, failure.Hint)
	}
}

func (t *Terminal) labelled(label Span, message string) {
	for line := range strings.SplitSeq(strings.TrimSpace(message), "\n") {
		t.Line(label, Plain(strings.ReplaceAll(line, "\t", "  ")))
		label = Plain("  ")
	}
}

// Clear empties the screen, and reports whether there is one.
func (t *Terminal) Clear() bool {
	if t.columns > 0 {
		t.write("\x1b[H\x1b[2J")
	}
	return t.columns > 0
}

// showTransient writes a line that the next write replaces, on a terminal only.
func (t *Terminal) showTransient(line string) {
	if t.columns == 0 {
		return
	}
	// A line that wraps cannot be erased. No character has more columns than
	// bytes, so cutting by bytes is safe whatever the script.
	t.write(text.Line(line, t.columns-1))
	t.transient = true
}

func (t *Terminal) clearTransient() { t.write("") }

func (t *Terminal) paint(spans []Span) string {
	var line strings.Builder
	for _, span := range spans {
		s := safe(span.Text)
		if t.color && span.Color != "" {
			s = "\x1b[" + string(span.Color) + "m" + s + "\x1b[0m"
		}
		line.WriteString(s)
	}
	return line.String()
}

func (t *Terminal) write(s string) {
	if t.transient {
		s = "\r\x1b[K" + s
		t.transient = false
	}
	if t.err == nil && s != "" {
		_, t.err = io.WriteString(t.w, s)
	}
}

func safe(s string) string { return text.Line(s, maxLineBytes) }
