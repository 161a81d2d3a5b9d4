// Package text makes text from clients and tenants safe to show. It is one of
// the service's own parts, not an API for other programs.
package text

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

const ellipsis = "…"

// Line returns s as one printable line of at most maxBytes. What could move a
// cursor, reorder text or start a new line is spelled out as in a Go string.
// Applying it again changes nothing.
func Line(s string, maxBytes int) string {
	var line strings.Builder
	for _, r := range s {
		if line.Len() > maxBytes {
			break
		}
		if strconv.IsGraphic(r) {
			line.WriteRune(r)
			continue
		}
		quoted := strconv.QuoteRuneToASCII(r)
		line.WriteString(quoted[1 : len(quoted)-1])
	}
	return Cut(line.String(), maxBytes)
}

// Cut shortens s to at most maxBytes, between characters, and marks the cut.
// The result does not keep a long s in memory.
func Cut(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	if maxBytes < len(ellipsis) {
		return ""
	}
	end := maxBytes - len(ellipsis)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}
