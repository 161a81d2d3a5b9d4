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
)

// parse returns the file's one document. JSON is YAML too.
func parse(name, source string) (*document, error) {
	if at := strings.IndexFunc(source, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }); at >= 0 {
		return nil, lineError(name, lineAt(source, at), "holds a control character; save the file as plain text in UTF-8")
	}
	if match := loneNegation.FindStringIndex(source); match != nil {
		return nil, lineError(name, lineAt(source, match[0]), `YAML reads "!" as a tag; put the value in quotes`)
	}
	top := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for documents := yaml.NewDecoder(strings.NewReader(withoutJSONComments(source))); ; {
		var next yaml.Node
		switch err := documents.Decode(&next); {
		case errors.Is(err, io.EOF):
			return newDocument(name, top)
		case err != nil:
			return nil, explainSyntax(name, source, err)
		case next.Content[0].Tag == "!!null":
		case top.Tag != "!!null":
			return nil, lineError(name, next.Content[0].Line, `a second document begins; remove the "---" above it`)
		default:
			top = next.Content[0]
		}
	}
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// Strings and YAML's comments are matched so that slashes in them are passed over.
	jsonComment = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"?|#.*|//.*|/\*(?s:.*?)(?:\*/|$)`)
	// The one escape of JSON's that the YAML parser lacks.
	unescapeSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`)
	// The parser drops a lone "!" without a trace, which would invert the selector.
	loneNegation = regexp.MustCompile(`(?m)^[^#\n]*selector:[ \t]+![ \t]`)
)

// withInvisibleHint adds a likely cause of an error that the reader cannot see.
// Text that was pasted from a web page often has these characters.
func withInvisibleHint(err error, source string) error {
	if at := strings.IndexAny(source, "\u00a0\u200b\ufeff"); at >= 0 {
		return fmt.Errorf("%w; also, line %d has a no-break or zero-width space, which YAML does not take for a space", err, lineAt(source, at))
	}
	return err
}

func withoutJSONComments(source string) string {
	uncommented := jsonComment.ReplaceAllStringFunc(source, func(match string) string {
		if match[0] != '/' {
			return unescapeSlashes.Replace(match)
		}
		return strings.Repeat("\n", strings.Count(match, "\n"))
	})
	if strings.HasPrefix(strings.TrimSpace(uncommented), "{") {
		return strings.ReplaceAll(uncommented, "\t", " ")
	}
	return source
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
	{regexp.MustCompile(`(?m)^ *\t[ \t]*$`), "looks empty but holds a tab; remove it"},
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)^ *//`), "is not a YAML comment; start it with #"},
	{regexp.MustCompile(`(?m)^[^#\n]*[“”‘’]`), "has curly quotes; use straight ones"},
	{regexp.MustCompile(`(?m)^[ -]*[\w./]+:[^\s]`), "has no space after the colon; add one"},
	{regexp.MustCompile(`(?m)^[ -]*\w+: [^\s"'{\[#][^#\n]*: `), "has a second colon; put the value in quotes, or one key on each line"},
}

var parserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func explainSyntax(name, source string, err error) error {
	for _, fault := range syntaxFaults {
		if match := fault.pattern.FindStringIndex(source); match != nil {
			return lineError(name, lineAt(source, match[0]), "this line "+fault.fix)
		}
	}
	message, line := err.Error(), 1
	if match := parserMessage.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	return lineError(name, line, "not valid YAML or JSON ("+message+"); check the indentation, quotes, commas and brackets from this line on")
}

func lineAt(source string, offset int) int {
	return 1 + strings.Count(source[:offset], "\n")
}

func lineError(name string, line int, message string) error {
	return fmt.Errorf("%s:%d: %s", name, line, printable(message))
}
