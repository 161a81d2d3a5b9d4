package logging

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// printable escapes whatever in an entry could forge a line or drive a
// terminal. zap writes a console message as it is, and leaves C1 controls and
// bidirectional overrides in JSON. The escapes are JSON's, so JSON keeps its meaning.
type printable struct{ out io.Writer }

// Write takes one whole entry, as zap gives it.
func (p printable) Write(entry []byte) (int, error) {
	line := make([]byte, 0, len(entry))
	for _, r := range string(bytes.TrimSuffix(entry, []byte("\n"))) {
		if strconv.IsGraphic(r) {
			line = utf8.AppendRune(line, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	if _, err := p.out.Write(append(line, '\n')); err != nil {
		return 0, err
	}
	return len(entry), nil
}
