package provision

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

func TestChangedSourceReachesATenantWhoseFirstWritesAreInFlight(t *testing.T) {
	v := newView(newRules(config.Default(), config.DefaultInstall()))
	v.startNotingDrift()
	v.setUID("new", "uid")

	v.markAll()

	assert.Equal(t, []string{"new"}, v.takeDrifted())
}
