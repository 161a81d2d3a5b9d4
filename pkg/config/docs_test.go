package config_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

func documented(t *testing.T, page string) config.Config {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(# config.yaml\n.*?)```").FindSubmatch(text)
	require.NotNil(t, example)
	return parse(t, string(example[1]), nil)
}

func TestDocumentedExamplesHold(t *testing.T) {
	defaults := documented(t, "configuration.md")
	assert.Equal(t, config.Default().Selector.String(), defaults.Selector.String())
	assert.Equal(t, config.Default().Components, defaults.Components)
	assert.Len(t, documented(t, "profiles.md").Profiles, 2)
}
