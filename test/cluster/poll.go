package cluster

import (
	"context"
	"fmt"
	"time"
)

// Patience bounds every wait. Only a failure takes this long, so it allows for
// a very slow machine.
const Patience = 90 * time.Second

// Poll calls check until it returns nil, the context ends or Patience runs out.
// Its error names what was awaited and the last reason why not.
func Poll(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var last error
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, last)
		case <-time.After(pause):
		}
	}
}
