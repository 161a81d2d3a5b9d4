package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parse returns the top of the file's one document. JSON is YAML too.
func parse(data []byte) (place, error) {
	var top place
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return top, nil
		}
		if err != nil {
			return place{}, fmt.Errorf(" %s", strings.TrimPrefix(err.Error(), "yaml: "))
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
