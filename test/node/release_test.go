//go:build node

package node_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func TestChecksumsCoverTheRelease(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(*dist, "nsregistry*"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(files), 3, "an archive, the image and the chart")
	var want []string
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		want = append(want, fmt.Sprintf("%x  %s\n", sha256.Sum256(content), filepath.Base(file)))
	}
	sums, err := os.ReadFile(filepath.Join(*dist, "SHA256SUMS"))
	require.NoError(t, err)
	assert.ElementsMatch(t, want, slices.Collect(strings.Lines(string(sums))))
}

func TestArchiveImageAndChartAreOneVersion(t *testing.T) {
	fromArchive := mustRun(t, binary, "version")
	assert.Contains(t, fromArchive, "nsregistry "+*version+" ")

	pod := stock.pods(t, stock.name)[0]
	assert.Equal(t, "nsregistry:"+*version, pod.Spec.Containers[0].Image)
	assert.Equal(t, *version, pod.Labels["app.kubernetes.io/version"])
	fromImage := mustRun(t, rig.Tool(t, "kubectl"), "exec", "--namespace", pod.Namespace, pod.Name, "--", "nsregistry", "version")
	assert.Contains(t, fromImage, "nsregistry "+*version+" ")
}
