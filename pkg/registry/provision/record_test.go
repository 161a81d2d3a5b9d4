package provision_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

func TestARecordThatMayNotBeReadIsReported(t *testing.T) {
	cluster.SkipIfShort(t)
	install := config.DefaultInstall()
	install.Name = installed(t, "{}").install
	remove(t, binding(install.Namespace, provision.RecordName(install)))
	asRegistry, err := admin.ConfigFor(t.Context(), cluster.Account{Namespace: install.Namespace, Name: install.Name})
	require.NoError(t, err)
	client := kubernetes.NewForConfigOrDie(asRegistry)
	await(t, "the right to end", func() bool {
		review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(t.Context(), &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: "get", Resource: "configmaps", Namespace: install.Namespace, Name: provision.RecordName(install),
			}},
		}, metav1.CreateOptions{})
		return err == nil && !review.Status.Allowed
	})

	p := provision.New(client, config.Default(), install, zap.NewNop())
	var running sync.WaitGroup
	running.Go(func() { p.Run(t.Context(), func(string) {}) })
	t.Cleanup(running.Wait)

	await(t, "a problem or the first sync", func() bool { return p.Problem() != nil || p.HasSynced() })
	assert.ErrorContains(t, p.Problem(), "get on configmaps")
	assert.False(t, p.HasSynced())
}

func TestATenantCanStopWaitingForTheRecord(t *testing.T) {
	cluster.SkipIfShort(t)
	s := installed(t, derivedKeys)
	createMaster(t, s, "master")
	p, first, second := start(t, s), newTenant(t, nil), newTenant(t, nil)
	writing, proceed := make(chan struct{}), make(chan struct{})
	p.wire.intercept(func(write string) error {
		if write == "POST configmaps" {
			close(writing)
			<-proceed
		}
		return nil
	}, nil)
	result := make(chan lifecycle.Provisioned)
	go func() { result <- p.attempt(first.name) }()
	<-writing

	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Error(t, p.Provision(interrupted, lifecycle.Provisioning{Name: second.name, UID: "first", Access: true}).AccessErr)

	close(proceed)
	assert.NoError(t, (<-result).AccessErr)
}
