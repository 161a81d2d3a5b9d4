package server

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
)

// closeDelay lets a caller read its status before its connection is closed.
const closeDelay = 500 * time.Millisecond

// reachability tells when a standby is cut off from a leader that lives. A dead
// leader must not count, or the only replica left would leave the Service just
// before it takes over.
type reachability struct {
	router *router
	// tolerance outlasts the Lease of a dead leader.
	tolerance time.Duration
	// lost is the term whose leader has been out of reach for longer than that.
	lost atomic.Pointer[leader.Term]
}

// watch keeps a connection to the leader open until ctx ends.
func (r *reachability) watch(ctx context.Context) {
	var term leader.Term
	var reached time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(r.tolerance / 16):
		}
		now := r.router.leadership.Term()
		// While the Lease cannot be read, a dead leader's term does not end.
		if now != term || r.reaches(now) || r.router.leadership.Problem() != nil {
			term, reached = now, time.Now()
			r.lost.Store(nil)
		} else if time.Since(reached) > r.tolerance {
			r.lost.Store(&now)
		}
	}
}

func (r *reachability) reaches(term leader.Term) bool {
	if term.Ours || term.Leader.Address() == "" {
		return true
	}
	conn, err := r.router.leaders.to(term)
	if err != nil {
		return false
	}
	conn.Connect()
	return conn.GetState() == connectivity.Ready
}

// problem returns nil unless this standby should get no calls.
func (r *reachability) problem() error {
	if term := r.lost.Load(); term != nil && term.Context.Err() == nil {
		return fmt.Errorf("this standby cannot reach the leader at %s; check the NetworkPolicies, and that both trust the same CA", term.Leader.Address())
	}
	return nil
}

// hangUpIfLost makes a caller dial again, so that the Service picks another replica.
func (r *reachability) hangUpIfLost(ctx context.Context) {
	if r.problem() != nil {
		conn := connOf(ctx)
		time.AfterFunc(closeDelay, func() { _ = conn.Close() })
	}
}
