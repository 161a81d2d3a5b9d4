// Package rig runs the real registry, installed from its chart, on a local
// control plane, with subscribers around it. The end-to-end tests, the demo and
// the soak are all built from it.
//
// Its functions take a T and fail it, so that callers read as scenarios.
package rig

import (
	"context"
	"sync/atomic"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
)

// Rig is a cluster with Fission's kinds defined, ready for installs.
type Rig struct {
	*cluster.Cluster

	installs atomic.Int64
}

// Start starts a rig, which the caller must stop.
func Start(ctx context.Context, options cluster.Options) (*Rig, error) {
	c, err := cluster.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := c.InstallFissionKinds(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return &Rig{Cluster: c}, nil
}

// New starts a rig that ends with t.
func New(t T, options cluster.Options) *Rig {
	t.Helper()
	r, err := Start(t.Context(), options)
	Must(t, err)
	t.Cleanup(r.Stop)
	return r
}

// Must ends t if there is an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Await polls until check returns nil, and ends t with its last error if it
// never does.
func Await(t T, what string, check func() error) {
	t.Helper()
	Must(t, cluster.Poll(t.Context(), what, func(context.Context) error { return check() }))
}
