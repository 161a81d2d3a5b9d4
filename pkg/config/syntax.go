package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parse returns the top of the file's one document. JSON is YAML too.
func parse(data []byte) (place, error) {
	source, err := plainText(data)
	if err != nil {
		return place{}, err
	}
	if match := loneNegation.FindStringIndex(source); match != nil {
		return place{}, lineError(lineAt(source, match[0]), `YAML reads "!" as a tag; put the value in quotes`)
	}
	var top place
	documents := yaml.NewDecoder(strings.NewReader(source))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return top, nil
		}
		if err != nil {
			return place{}, explainSyntax(source, err)
		}
		next := place{}.child("", document.Content[0], document.Content[0])
		if next.absent() {
			continue
		}
		if !top.absent() {
			return place{}, next.errorf(`a second document begins; remove the "---" above it`)
		}
		top = next
	}
}

var (
	// No valid key or value holds any of these, so replacing them changes no meaning.
	tidy = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u200b", "", "\ufeff", "")
	// Strings and YAML's comments are matched so that slashes in them are passed over.
	jsonComment = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|#.*|//.*|/\*(?s:.*?)(?:\*/|$)`)
	// The one escape of JSON's that the YAML parser lacks.
	unescapeSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`)
	// The parser drops a lone "!" without a trace, which would invert the selector.
	loneNegation = regexp.MustCompile(`(?m)^[^#\n]*selector:[ \t]+![ \t]`)
	// YAML refuses a tab even on a line with nothing else, or before a comment.
	idleTabs = regexp.MustCompile(`(?m)^[ \t]+(#|$)`)
)

// plainText undoes what editors and web pages do to a file, and keeps its lines
// where they are. Bytes that are not UTF-8 become U+FFFD, which only a comment may hold.
func plainText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", lineError(1, "%v; save the file as UTF-8", err)
	}
	source := tidy.Replace(strings.ToValidUTF8(string(decoded), "\ufffd"))
	if at := strings.IndexFunc(source, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }); at >= 0 {
		return "", lineError(lineAt(source, at), "holds a control character; save the file as plain text in UTF-8")
	}
	source = idleTabs.ReplaceAllString(source, "$1")

	uncommented := jsonComment.ReplaceAllStringFunc(source, func(match string) string {
		if match[0] != '/' {
			return unescapeSlashes.Replace(match)
		}
		return strings.Repeat("\n", strings.Count(match, "\n"))
	})
	if strings.HasPrefix(strings.TrimSpace(uncommented), "{") {
		return strings.ReplaceAll(uncommented, "\t", " "), nil
	}
	return source, nil
}

// The parser's messages name what it expected, not what is wrong, and often the
// line before. These are the usual causes.
var syntaxFaults = []struct {
	pattern *regexp.Regexp
	fix     string
}{
	{regexp.MustCompile("(?m)^ *```"), "is a Markdown fence; remove it and the closing one"},
	{regexp.MustCompile(`(?m)^<<<<<<< `), "begins a merge conflict; resolve it"},
	{regexp.MustCompile(`(?m)^[^#\n]*\{\{`), "holds a template; render it first"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)^ *//`), "is not a YAML comment; start it with #"},
	{regexp.MustCompile(`(?m)^[^#\n]*[“”‘’]`), "has curly quotes; use straight ones"},
	{regexp.MustCompile(`(?m)^[ -]*[\w./]+:[^\s]`), "has no space after the colon; add one"},
	{regexp.MustCompile(`(?m)^[ -]*\w+: [^\s"'{\[#][^#\n]*: `), "has a second colon; put the value in quotes, or one key on each line"},
}

var parserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func explainSyntax(source string, err error) error {
	for _, fault := range syntaxFaults {
		if match := fault.pattern.FindStringIndex(source); match != nil {
			return lineError(lineAt(source, match[0]), "this line %s", fault.fix)
		}
	}
	message, line := err.Error(), 1
	if match := parserMessage.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	return lineError(line, "not valid YAML or JSON (%s); check the indentation, quotes, commas and brackets from this line on", message)
}

func lineAt(source string, offset int) int {
	return 1 + strings.Count(source[:offset], "\n")
}

// lineError is place.errorf for text that could not be parsed.
func lineError(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %s", line, fmt.Sprintf(format, args...))
}
