package main

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// These trade processor time, of which little is needed, for memory.
const (
	gcPercent = 30
	// startGCPercent is higher, because reading the whole cluster makes much garbage on a small heap.
	startGCPercent = 50
	// sidecarGCPercent is low because a sidecar's memory is mostly idle watches, and
	// every pod pays for it.
	sidecarGCPercent = 25
)

// setGCPercent leaves a GOGC that the user set alone.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// lowerGCPercent returns once the replica has been ready, or ctx has ended.
func lowerGCPercent(ctx context.Context, ready func() error) {
	if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, false, func(context.Context) (bool, error) { return ready() == nil, nil }) == nil {
		setGCPercent(gcPercent)
	}
}
