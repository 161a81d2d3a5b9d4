package provision_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestLaggingWatchNeitherDuplicatesNorMisses(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.wire.stall()

	for range 2 {
		assert.Len(t, p.provision(tenant), 7)
		assert.Empty(t, p.provision(tenant))
		assert.Len(t, p.revoke(tenant), 7)
		assert.Empty(t, p.revoke(tenant))
		assert.Empty(t, contents(t, tenant))
	}
	assert.Len(t, p.provision(tenant), 7)
	p.wire.resume()
	p.catchUp()

	assert.False(t, p.takeDrift(tenant), "every event was an echo")
	assert.Empty(t, p.provision(tenant))
}

func TestEchoThatOvertakesItsAnswerIsNoDrift(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	stored, answer := make(chan struct{}, 7), make(chan struct{})
	p.wire.intercept(nil, func(string) error {
		stored <- struct{}{}
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		return nil
	})
	done := make(chan lifecycle.Provisioned, 1)
	go func() { done <- p.attempt(tenant) }()
	await(t, "seven creates", func() bool { return len(stored) == 7 })
	p.wire.intercept(nil, nil)
	p.catchUp()

	close(answer)
	require.NoError(t, (<-done).AccessErr)
	p.catchUp()

	assert.False(t, p.takeDrift(tenant))
}

func TestDeletionRightBehindAnEchoIsDrift(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.wire.stall()
	p.provision(tenant)
	remove(t, binding(tenant, "nsregistry-router"))

	p.wire.resume()
	p.awaitDrift(tenant)

	assert.Equal(t, []string{"POST rolebindings"}, p.provision(tenant))
}

func TestObjectThatCameAndWentDuringAWatchOutageIsDrift(t *testing.T) {
	cluster.SkipIfShort(t)
	p, tenant := start(t, setup{}), newNamespace(t)
	p.wire.stall()
	p.provision(tenant)
	remove(t, binding(tenant, "nsregistry-router"))

	p.wire.breakWatches()
	p.awaitDrift(tenant)

	assert.Equal(t, []string{"POST rolebindings"}, p.provision(tenant))
}

func TestWriteWhoseAnswerWasLostIsNotMissed(t *testing.T) {
	for name, next := range map[string]func(*testing.T, *running, string){
		"by a retry": func(t *testing.T, p *running, tenant string) {
			assert.Empty(t, p.provision(tenant))
			assert.Len(t, contents(t, tenant), 7)
		},
		"by a revocation": func(t *testing.T, p *running, tenant string) {
			p.revoke(tenant)
			assert.Empty(t, contents(t, tenant))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p, tenant := start(t, setup{}), newNamespace(t)
			p.wire.stall()
			p.wire.intercept(nil, func(string) error { return errors.New("connection lost") })
			require.ErrorContains(t, p.attempt(tenant).AccessErr, "connection lost")
			p.wire.intercept(nil, nil)

			next(t, p, tenant)
		})
	}
}

func TestRecreatedNamespaceIsNotTakenOnTrust(t *testing.T) {
	p, tenant := start(t, setup{}), newNamespace(t)
	p.provision(tenant)
	p.wire.stall()
	for _, ref := range []provision.Ref{account(tenant, fission.BuilderAccount), binding(tenant, "nsregistry-executor")} {
		remove(t, ref)
	}

	result := p.Provision(t.Context(), lifecycle.Provisioning{Name: tenant, UID: "second", Access: true})

	require.NoError(t, result.AccessErr)
	assert.Len(t, contents(t, tenant), 7)
}
