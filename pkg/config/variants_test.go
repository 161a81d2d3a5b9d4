package config_test

import (
	"encoding/binary"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

func sample(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func TestEveryKeyIsRead(t *testing.T) {
	cfg := parse(t, sample(t, "full.yaml"), nil)

	assert.Equal(t, "env!=test,fission.io/managed=true", cfg.Selector.String())
	assert.Equal(t, []config.Component{
		{Name: "executor", ServiceAccount: "executor", Required: true, Stage: 1, PodNamespace: "function"},
		{Name: "timer", ServiceAccount: "fission-timer", Stage: 3},
	}, cfg.Components)
	require.Len(t, cfg.Profiles, 2)
	large := cfg.Profiles[0]
	assert.Equal(t, "tier in (huge,large)", large.Selector.String())
	assert.Equal(t, amounts{"pods": "100", "requests.cpu": "2500m", "limits.memory": "16Gi"}, spelled(large.Quota))
	assert.Equal(t, amounts{"cpu": "50m", "memory": "256Mi"}, spelled(large.ContainerDefaults.Requests))
	spec := large.NetworkPolicies[0].Spec
	assert.Equal(t, map[string]string{"public": "true", "version": "1.10"}, spec.PodSelector.MatchLabels)
	assert.Equal(t, intstr.FromInt32(8080), *spec.Ingress[0].Ports[0].Port)
	assert.NotNil(t, spec.Ingress[0].From[0].NamespaceSelector)
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFileIsReadAsPeopleSaveIt(t *testing.T) {
	yaml, json := sample(t, "full.yaml"), sample(t, "full.json")
	bareNumber := regexp.MustCompile(`(?m): ([\d.]+|true|false)(,?)$`)
	want := parse(t, yaml, nil)
	for name, variant := range map[string]string{
		"BOM":                    "\ufeff" + yaml,
		"CRLF":                   strings.ReplaceAll(yaml, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(yaml, "\n", "\r"),
		"UTF-16LE":               inUTF16(binary.LittleEndian, yaml),
		"UTF-16BE":               inUTF16(binary.BigEndian, yaml),
		"Latin-1 comment":        "# gr\xf6\xdfer\n" + yaml,
		"document markers":       "---\n" + yaml + "...\n",
		"trailing marker":        yaml + "---\n# the end\n",
		"no final newline":       strings.TrimSpace(yaml),
		"comments":               strings.ReplaceAll(yaml, "\n", " # it's \"so\" // {\n"),
		"quoted numbers":         bareNumber.ReplaceAllString(yaml, `: "$1"`),
		"unquoted label values":  strings.ReplaceAll(yaml, `"`, ""),
		"YAML 1.1 booleans":      strings.NewReplacer("required: true", "required: Yes", "required: false", "required: off").Replace(yaml),
		"anchors":                strings.NewReplacer("stage: 3", "<<: [&late {stage: 3, required: true}, *late]").Replace(yaml),
		"JSON":                   json,
		"JSON with BOM and CRLF": "\ufeff" + strings.ReplaceAll(json, "\n", "\r\n"),
		"JSON with tabs":         "\t" + strings.ReplaceAll(json, "  ", "\t"),
		"JSON on one line":       regexp.MustCompile(`\n *|(:) `).ReplaceAllString(json, "$1"),
		"JSON with comments":     "/* two\nlines */" + strings.ReplaceAll(json, "\n", " // it's \"so\n"),
		"JSON with escapes":      strings.NewReplacer("/", `\/`, "=", `\u003d`).Replace(json),
		"JSON, quoted numbers":   bareNumber.ReplaceAllString(json, `: "$1"$2`),
		"JSON, trailing comma":   strings.Replace(json, `"standard"`, `"standard",`, 1),
		"JSON, whole floats":     strings.Replace(json, `"stage": 3`, `"stage": 3.0`, 1),
	} {
		t.Run(name, func(t *testing.T) {
			require.NotEqual(t, yaml, variant)
			assert.Equal(t, want, parse(t, variant, nil))
		})
	}
}

// A file is either read, or refused on one printable line that gives the place.
func FuzzParse(f *testing.F) {
	for _, name := range []string{"full.yaml", "full.json"} {
		data, err := os.ReadFile("testdata/" + name)
		require.NoError(f, err)
		for end := 0; end < len(data); end += 17 {
			f.Add(data[:end])
		}
	}
	refusal := regexp.MustCompile(`^config\.yaml:[1-9]\d*(:\d+)?: \PC+$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := config.Parse("config.yaml", data, env{}.get); err != nil {
			assert.Regexp(t, refusal, err.Error())
		}
	})
}
