package fission_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/client/sweep"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

func TestEachComponentMayWatchWhatItWatches(t *testing.T) {
	for _, c := range fission.Components {
		require.NotEmpty(t, c.Reconciles, c.Name)
		for _, resource := range slices.Concat(c.Reconciles, c.WatchesPerTenant) {
			assert.True(t, slices.ContainsFunc(c.Rules, func(rule fission.Rule) bool {
				return rule.APIGroups[0] == resource.Group && slices.Contains(rule.Resources, resource.Resource) &&
					slices.Contains(rule.Verbs, "list") && slices.Contains(rule.Verbs, "watch")
			}), "%s: %s", c.Name, resource)
		}
		assert.Subset(t, c.WatchesPerTenant, c.WatchesVersionsOf, c.Name)
	}
}

// client/sweep may import nothing from pkg, so it has a list of its own.
func TestTheSweepKnowsTheComponentsThatMakeWorkloads(t *testing.T) {
	for _, c := range fission.Components {
		registry, err := client.New(client.Config{Component: c.Name, Address: "127.0.0.1:1", Insecure: true})
		require.NoError(t, err)
		deleteLeftovers, err := sweep.New(&rest.Config{}, registry, c.Name)
		require.NoError(t, err)
		assert.Equal(t, c.Sweeps, deleteLeftovers != nil, c.Name)
	}
}
