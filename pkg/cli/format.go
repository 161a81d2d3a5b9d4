package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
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

// toYAML goes through a node tree, which keeps the order of fields.
func toYAML(jsonDoc string) (string, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(escapeUnprintable(jsonDoc, yamlEscape)), &root); err != nil {
		return "", err
	}
	useBlockStyle(&root)
	var doc bytes.Buffer
	encoder := yaml.NewEncoder(&doc)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return "", err
	}
	if err := encoder.Close(); err != nil {
		return "", err
	}
	return escapeUnprintable(doc.String(), yamlEscape), nil
}

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	// YAML 1.1, which Kubernetes tools read, takes these for other types.
	yamlKeyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

// useBlockStyle drops JSON's brackets, and its quotes around simple words.
// Other strings stay in double quotes, the one style in which escapes work.
func useBlockStyle(node *yaml.Node) {
	if node.Kind != yaml.ScalarNode || plainWord.MatchString(node.Value) && !yamlKeyword.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		useBlockStyle(child)
	}
}

// escapeUnprintable finishes what encoders leave undone: they pass DEL, C1
// controls or direction overrides through. Those can only be inside quotes.
func escapeUnprintable(doc string, escape func(rune) string) string {
	var escaped strings.Builder
	for _, r := range doc {
		if r == '\n' || strconv.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(escape(r))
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
