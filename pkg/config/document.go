package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxDepth is how deeply a file may nest maps and lists, also through aliases.
const maxDepth = 64

const notUTF8 = "has bytes that are not UTF-8; save the file in UTF-8"

// document is a parsed config file.
type document struct {
	name string
	// text is the content with every scalar as written, so that the label value
	// 1.10 stays "1.10". typed has YAML's own types, which templates need.
	text, typed any
	// top is the parsed file, which knows where each path is written.
	top *yaml.Node
}

var (
	pathKey = strings.NewReplacer("[", ".", "]", "").Replace
	// mapKey matches the [pods] of a path, which reads better as .pods.
	mapKey = regexp.MustCompile(`\[([^]]*[^]\d][^]]*)\]`)
)

func newDocument(name string, top *yaml.Node) (*document, error) {
	d := &document{name: name, top: top}
	if deepest := tooDeep(top, maxDepth, map[*yaml.Node]int{}); deepest != nil {
		return nil, lineError(name, deepest.Line, fmt.Sprintf("maps and lists are nested more than %d deep; check the indentation and brackets", maxDepth))
	}
	var scalars []*yaml.Node
	if err := checkNode(nil, top, &scalars); err != nil {
		return nil, d.locate(err)
	}
	if err := top.Decode(&d.typed); err != nil {
		return nil, d.locate(fmt.Errorf("%w; check the values, or use fewer aliases", err))
	}
	for _, scalar := range scalars {
		scalar.Tag = "!!str"
	}
	return d, top.Decode(&d.text)
}

// tooDeep returns a node that is nested more than room levels below node, or nil.
// fits holds the least room that each anchor was checked with, so that many
// aliases of one anchor do not multiply the work.
func tooDeep(node *yaml.Node, room int, fits map[*yaml.Node]int) *yaml.Node {
	node = cmp.Or(node.Alias, node)
	if least, checked := fits[node]; len(node.Content) == 0 || checked && least <= room {
		return nil
	}
	if room == 0 {
		return node
	}
	for _, child := range node.Content {
		if deepest := tooDeep(child, room-1, fits); deepest != nil {
			return deepest
		}
	}
	if node.Anchor != "" {
		fits[node] = room
	}
	return nil
}

// checkNode collects the scalars, and refuses valid YAML that is unlikely to mean
// what its author thought. The path is nil at the top.
func checkNode(at *field.Path, node *yaml.Node, scalars *[]*yaml.Node) error {
	switch node.Kind {
	case yaml.ScalarNode:
		switch {
		case !strings.HasPrefix(node.Tag, "!!"):
			// Unquoted, the selector "!legacy" is a tag on an empty value.
			return invalid(at, "YAML reads %s as a tag; put the value in quotes", quote(node.Tag))
		case strings.ContainsRune(node.Value, utf8.RuneError):
			return invalid(at, notUTF8)
		case node.Tag == "!!timestamp":
			node.Tag = "!!str"
		case node.Tag != "!!null":
			*scalars = append(*scalars, node)
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			if err := checkNode(at.Index(i), item, scalars); err != nil {
				return err
			}
		}
	case yaml.MappingNode:
		return checkMapping(at, node, scalars)
	default:
	}
	return nil
}

func checkMapping(parent *field.Path, mapping *yaml.Node, scalars *[]*yaml.Node) error {
	lines := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		at := parent.Child(key.Value)
		if fault := entryFault(mapping, key, value); fault != "" {
			return invalid(at, "%s", fault)
		}
		if first, repeated := lines[key.Value]; repeated {
			return invalid(at, "repeats the key on line %d; keep one of them", first)
		}
		lines[key.Value] = key.Line
		if key.Tag != "!!merge" {
			key.Tag = "!!str"
		}
		if err := checkNode(at, value, scalars); err != nil {
			return err
		}
	}
	return nil
}

func entryFault(mapping, key, value *yaml.Node) string {
	blank := value.Tag == "!!null" && value.Value == ""
	switch {
	case key.Kind != yaml.ScalarNode:
		return "a key must be plain text; if this is a template, render it first"
	case strings.ContainsRune(key.Value, utf8.RuneError):
		return notUTF8
	case blank && mapping.Style&yaml.FlowStyle != 0:
		return "has no value; between { and }, put a space after each colon, and quotes around a value with a comma"
	case blank && key.Value == "quota":
		// A lost indent is likelier than a wish for tenants without bounds.
		return "has no value; indent its resources below it, or remove the key"
	default:
		return ""
	}
}

// node returns where a path is written or, failing that, its nearest parent.
func (d *document) node(path string) *yaml.Node {
	found, within, rest := d.top, d.top, strings.TrimPrefix(pathKey(path), ".")
	for rest != "" {
		written, value, step := child(within, rest)
		if written == nil {
			break
		}
		found, within, rest = written, value, strings.TrimPrefix(rest[len(step):], ".")
	}
	return found
}

// child returns where the first step of a path is written, its value, and that step.
// A key may itself hold dots, so the longest one that fits is taken.
func child(parent *yaml.Node, path string) (written, value *yaml.Node, step string) {
	if parent.Kind == yaml.SequenceNode {
		step, _, _ = strings.Cut(path, ".")
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent.Content) {
			return parent.Content[i], parent.Content[i], step
		}
		return nil, nil, ""
	}
	for i := 0; i+1 < len(parent.Content); i += 2 {
		key := pathKey(parent.Content[i].Value)
		if after, fits := strings.CutPrefix(path, key); fits && (after == "" || after[0] == '.') && len(key) >= len(step) {
			written, value, step = parent.Content[i], parent.Content[i+1], key
		}
	}
	return written, value, step
}

// typedAt returns the value at a path of field names and indexes, or nil.
func (d *document) typedAt(at *field.Path) any {
	value := d.typed
	for step := range strings.SplitSeq(pathKey(at.String()), ".") {
		if list, isList := value.([]any); isList {
			i, _ := strconv.Atoi(step)
			value = list[i]
		} else {
			mapping, _ := value.(map[string]any)
			value = mapping[step]
		}
	}
	return value
}

// position returns text such as "config.yaml:3:5: profiles[0].quota".
func (d *document) position(path string) string {
	node := d.node(path)
	return strings.TrimSuffix(fmt.Sprintf("%s:%d:%d: %.200s", d.name, node.Line, node.Column, printable(mapKey.ReplaceAllString(path, ".$1"))), ": ")
}

// locate starts an error with the position of its field.
func (d *document) locate(err error) error {
	path := ""
	if mistake, ok := errors.AsType[*fieldError](err); ok {
		path = mistake.path
	}
	return fmt.Errorf("%s: %s", d.position(path), printable(err.Error()))
}
