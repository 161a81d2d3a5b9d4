package text_test

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		`plain "text" \ é`:      `plain "text" \ é`,
		"two\nlines\r":          `two\nlines\r`,
		"\x1b[2J\a":             `\x1b[2J\a`,
		"\u202eevil\u2028":      `\u202eevil\u2028`,
		"c1\u009b":              `c1\u009b`,
		"bad\xffbyte":           "bad\ufffdbyte",
		strings.Repeat("é", 20): strings.Repeat("é", 10) + "…",
	} {
		assert.Equal(t, want, text.Line(in, 24))
	}
}

func FuzzLine(f *testing.F) {
	f.Add("a\x00\x1b[31m\xff世界", uint8(9))
	f.Add("世界", uint8(1))
	f.Fuzz(func(t *testing.T, s string, limit uint8) {
		line := text.Line(s, int(limit))
		assert.LessOrEqual(t, len(line), int(limit))
		assert.True(t, utf8.ValidString(line))
		assert.Negative(t, strings.IndexFunc(line, func(r rune) bool { return !strconv.IsGraphic(r) }))
		assert.Equal(t, line, text.Line(line, int(limit)))
	})
}
