package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// document is a parsed config file.
type document struct {
	name string
	// text is the content with every scalar as written, so that the label value
	// 1.10 stays "1.10". typed has YAML's own types, which templates need.
	text, typed any
	// nodes holds where each path is written, by pathKey.
	nodes map[string]*yaml.Node
}

var (
	pathKey = strings.NewReplacer("[", ".", "]", "").Replace
	// mapKey matches the [pods] of a path, which reads better as .pods.
	mapKey = regexp.MustCompile(`\[([^]]*[^]\d][^]]*)\]`)
)

func newDocument(name string, top *yaml.Node) (*document, error) {
	d := &document{name: name, nodes: map[string]*yaml.Node{"": top}}
	var scalars []*yaml.Node
	if err := d.index("", top, &scalars); err != nil {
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

// index records where each path is written, collects the scalars, and refuses
// valid YAML that is unlikely to mean what its author thought.
func (d *document) index(path string, node *yaml.Node, scalars *[]*yaml.Node) error {
	switch node.Kind {
	case yaml.ScalarNode:
		switch {
		case !strings.HasPrefix(node.Tag, "!!"):
			// Unquoted, the selector "!legacy" is a tag on an empty value.
			return &fieldError{path, "YAML reads " + quote(node.Tag) + " as a tag; put the value in quotes"}
		case node.Tag == "!!timestamp":
			node.Tag = "!!str"
		case node.Tag != "!!null":
			*scalars = append(*scalars, node)
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			at := path + "[" + strconv.Itoa(i) + "]"
			d.nodes[pathKey(at)] = item
			if err := d.index(at, item, scalars); err != nil {
				return err
			}
		}
	case yaml.MappingNode:
		return d.indexMapping(path, node, scalars)
	default:
	}
	return nil
}

func (d *document) indexMapping(path string, mapping *yaml.Node, scalars *[]*yaml.Node) error {
	lines := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		at := strings.TrimPrefix(path+"."+key.Value, ".")
		d.nodes[pathKey(at)] = key
		if fault := entryFault(mapping, key, value); fault != "" {
			return &fieldError{at, fault}
		}
		if first, repeated := lines[key.Value]; repeated {
			return &fieldError{at, fmt.Sprintf("repeats the key on line %d; keep one of them", first)}
		}
		lines[key.Value] = key.Line
		if key.Tag != "!!merge" {
			key.Tag = "!!str"
		}
		if err := d.index(at, value, scalars); err != nil {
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
	key := pathKey(path)
	for d.nodes[key] == nil {
		key = key[:max(strings.LastIndex(key, "."), 0)]
	}
	return d.nodes[key]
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
