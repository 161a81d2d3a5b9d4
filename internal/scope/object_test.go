package scope

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseObject(t *testing.T) {
	whole := query{kind: "Pod", apiVersion: "v1"}
	metadataOnly := query{kind: metadataKind, apiVersion: metadataVersion}
	const meta = `"metadata":{"namespace":"a","name":"x"}`
	for name, tc := range map[string]struct {
		query     query
		raw, want string
	}{
		"a list's item gains its kind": {whole, `{` + meta + `}`, `{"kind":"Pod","apiVersion":"v1",` + meta + `}`},
		"a server that does not project": {
			metadataOnly, `{"kind":"Pod",` + meta + `,"spec":{}}`,
			`{"kind":"PartialObjectMetadata","apiVersion":"meta.k8s.io/v1",` + meta + `}`,
		},
		"a field that poses as metadata": {
			whole, `{"kind":"Pod",` + meta + `,"Metadata":{"namespace":"b"}}`, `{"kind":"Pod",` + meta + `,"Metadata":{"namespace":"b"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			o, err := tc.query.parseObject([]byte(tc.raw))
			require.NoError(t, err)
			assert.Equal(t, identity{Namespace: "a", Name: "x"}, o.identity)
			assert.JSONEq(t, tc.want, string(o.json))
		})
	}
	for _, raw := range []string{``, `null`, `{}`, `[]`} {
		_, err := whole.parseObject([]byte(raw))
		assert.Error(t, err, raw)
	}
}

func TestOnlyAWholeListIsDecoded(t *testing.T) {
	decode := func(body string) (version string, items int, err error) {
		version, err = decodeList(json.NewDecoder(strings.NewReader(body)), func([]byte) error { items++; return nil })
		return version, items, err
	}
	for body, want := range map[string]int{
		`{"items":[{},{}],"kind":"L","metadata":{"resourceVersion":"7"}}`: 2,
		`{"metadata":{"resourceVersion":"7"},"items":null}`:               0,
	} {
		version, items, err := decode(body)
		require.NoError(t, err)
		assert.Equal(t, "7", version)
		assert.Equal(t, want, items)
	}
	for _, body := range []string{``, `[]`, `{}`, `{"kind":"Status"}`, `{"items":{}}`, `{"items":[{}`, `{"items":[{}]`} {
		_, _, err := decode(body)
		assert.Error(t, err, body)
	}
}
