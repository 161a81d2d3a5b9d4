package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/yaml"
)

// Format is the value of --output. The zero value is text for people.
type Format string

// The formats for programs.
const (
	FormatJSON Format = "json"
	FormatYAML Format = "yaml"
	// FormatName is one namespace name a line.
	FormatName Format = "name"
)

// Structured reports whether the format is JSON or YAML.
func (f Format) Structured() bool { return f == FormatJSON || f == FormatYAML }

// Document writes value, which encoding/json must be able to marshal, as one
// JSON or YAML document. Its strings keep their meaning, with every character
// that is not printable as an escape.
func (t *Terminal) Document(format Format, value any) error {
	var doc bytes.Buffer
	encoder := json.NewEncoder(&doc)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	if format == FormatJSON {
		t.write(escapeUnprintable(doc.String(), jsonEscape))
		return t.err
	}
	converted, err := toYAML(doc.String())
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	t.write(converted)
	return t.err
}

// message marshals in the JSON form of protobuf, as grpcurl shows it, but with
// zero values: a script should not have to tell a missing count from none.
type message struct{ proto.Message }

func (m message) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(m.Message)
}

func messages[M proto.Message](all []M) []message {
	wrapped := make([]message, len(all))
	for i, m := range all {
		wrapped[i] = message{m}
	}
	return wrapped
}

// toYAML writes YAML as kubectl does. That encoder passes a few characters through
// that could disturb a terminal, such as direction overrides. A document with one
// stays in JSON's syntax, which is YAML too, and in which they can be escaped.
func toYAML(jsonDoc string) (string, error) {
	escaped := escapeUnprintable(jsonDoc, yamlEscape)
	converted, err := yaml.JSONToYAML([]byte(escaped))
	if bytes.ContainsFunc(converted, unprintable) {
		return escaped, nil
	}
	return string(converted), err
}

func unprintable(r rune) bool { return r != '\n' && !strconv.IsGraphic(r) }

// escapeUnprintable finishes what encoders leave undone: they pass DEL, C1
// controls or direction overrides through. Those can only be inside quotes.
func escapeUnprintable(doc string, escape func(rune) string) string {
	var escaped strings.Builder
	for _, r := range doc {
		if unprintable(r) {
			escaped.WriteString(escape(r))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func jsonEscape(r rune) string {
	if utf16.RuneLen(r) == 2 {
		high, low := utf16.EncodeRune(r)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

func yamlEscape(r rune) string {
	if utf16.RuneLen(r) == 2 {
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
