// Command generate writes the chart's copy of what pkg/fission knows. It runs at the
// repository's root, and its test fails while the chart is stale.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

const chart = "deploy/helm/nsregistry"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run() error {
	files, err := chartFiles(chart)
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(chart, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
