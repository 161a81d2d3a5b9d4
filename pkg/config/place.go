package config

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// place is a value in the config file, such as profiles[0].quota.pods.
type place struct {
	path string
	// node is nil if the file leaves the value out.
	node *yaml.Node
	// line and column are those of the nearest thing that the file does hold.
	line, column int
}

// errorf returns an error that starts with the line, ready to follow "file:".
func (p place) errorf(format string, args ...any) error {
	if p.path == "" {
		return fmt.Errorf("%d:%d: %w", p.line, p.column, fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%d:%d: %s: %w", p.line, p.column, p.path, fmt.Errorf(format, args...))
}

// absent is also true of a key with no value, which is what commenting out
// the lines below it leaves.
func (p place) absent() bool {
	return p.node == nil || p.node.Kind == yaml.ScalarNode && p.node.Tag == "!!null"
}

func (p place) is(kind yaml.Kind) bool {
	return !p.absent() && p.node.Kind == kind
}

// child returns the place of node, which is written at anchor.
func (p place) child(step string, anchor, node *yaml.Node) place {
	child := place{path: strings.TrimPrefix(p.path+step, "."), node: node, line: p.line, column: p.column}
	if anchor != nil {
		child.line, child.column = anchor.Line, anchor.Column
	}
	if node != nil && node.Kind == yaml.AliasNode {
		child.node = node.Alias
	}
	return child
}

func (p place) index(i int) place {
	var item *yaml.Node
	if p.is(yaml.SequenceNode) && i < len(p.node.Content) {
		item = p.node.Content[i]
	}
	return p.child("["+strconv.Itoa(i)+"]", item, item)
}

func (p place) key(name string) place {
	entries, _ := p.entries() // Decoding has reported any error.
	for _, entry := range entries {
		if entry.name == name {
			return entry.place
		}
	}
	return p.child(keyStep(name), nil, nil)
}

func keyStep(name string) string {
	if name == "" || len(name) > 80 || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "." + quote(name)
	}
	return "." + name
}

const maxMerges = 32

type entry struct {
	name string
	place
}

// entries returns the keys of a mapping, with those it merges in by "<<".
func (p place) entries() ([]entry, error) {
	var entries []entry
	taken := map[string]bool{}
	visits := 0
	var visit func(mapping place) error
	visit = func(mapping place) error {
		if !mapping.is(yaml.MappingNode) {
			return mapping.mismatch("keys with values")
		}
		if visits++; visits > maxMerges {
			return p.errorf(`merges itself, or over %d others; use fewer "<<"`, maxMerges)
		}
		lines := map[string]int{}
		var merged []*yaml.Node
		for i := 0; i+1 < len(mapping.node.Content); i += 2 {
			key, value := mapping.node.Content[i], mapping.node.Content[i+1]
			at := p.child(keyStep(key.Value), key, value)
			first, repeated := lines[key.Value]
			switch {
			case key.Kind != yaml.ScalarNode:
				return p.child("", key, nil).errorf("a key must be plain text; if this is a template, render it first")
			case mapping.node.Style&yaml.FlowStyle != 0 && value.Tag == "!!null" && value.Value == "":
				return at.errorf("has no value; between { and }, put a space after each colon, and quotes around a value with a comma")
			case repeated:
				return at.errorf("repeats the key on line %d; keep one of them", first)
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				merged = value.Content
			case key.Tag == "!!merge":
				merged = []*yaml.Node{value}
			case !taken[key.Value]:
				taken[key.Value] = true
				entries = append(entries, entry{key.Value, at})
			}
			lines[key.Value] = key.Line
		}
		for _, other := range merged {
			if err := visit(p.child("", other, other)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := visit(p); err != nil {
		return nil, err
	}
	return entries, nil
}

// mismatch reports a value of the wrong shape.
func (p place) mismatch(want string) error {
	found := "nothing"
	switch {
	case p.is(yaml.MappingNode):
		found = "keys with values"
	case p.is(yaml.SequenceNode):
		found = "a list"
	case p.is(yaml.ScalarNode):
		found = quote(p.node.Value)
	}
	return p.errorf("expected %s, found %s", want, found)
}

// suggest offers the known word that is nearest to an unknown one, or all of them.
func suggest(word string, known []string) string {
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	best, bestDistance := "", min(3, len(word)/3+1)
	for _, candidate := range known {
		if d := editDistance(fold.Replace(strings.ToLower(word)), fold.Replace(strings.ToLower(candidate))); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return "did you mean " + quote(best) + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	twoBack, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		twoBack, previous, row = previous, row, twoBack
		row[0] = i + 1
		for j := range len(b) {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
