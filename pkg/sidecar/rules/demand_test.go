package rules

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

func TestEachWayToNameASecretOrAConfigMapIsFound(t *testing.T) {
	secrets, configMaps := fission.Resources{fission.Secrets}, fission.Resources{fission.ConfigMaps}
	for spec, want := range map[string]fission.Resources{
		`{}`: nil,
		`{"secrets": null, "configmaps": [], "env": [{"name": "A", "value": "b"}]}`: nil,
		`{"secrets": [{"name": "a"}]}`:                                              secrets,
		`{"env": [{"valueFrom": {"secretKeyRef": {"name": "a"}}}]}`:                 secrets,
		`{"envFrom": [{"secretRef": {"name": "a"}}]}`:                               secrets,
		`{"configmaps": [{"name": "a"}]}`:                                           configMaps,
		`{"env": [{"valueFrom": {"configMapKeyRef": {"name": "a"}}}]}`:              configMaps,
		`{"envFrom": [{"configMapRef": {"name": "a"}}]}`:                            configMaps,
		`{"secrets": "of a shape that is not known"}`:                               {fission.Secrets, fission.ConfigMaps},
	} {
		assert.Equal(t, want, namedBy(json.RawMessage(`{"spec": `+spec+`}`)), spec)
	}
}
