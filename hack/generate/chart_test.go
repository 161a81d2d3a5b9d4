package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheChartIsCurrent(t *testing.T) {
	dir := filepath.Join("..", "..", chart)
	files, err := chartFiles(dir)
	require.NoError(t, err)
	for name, want := range files {
		have, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(have), "%s is stale: run make generate", name)
	}
}
