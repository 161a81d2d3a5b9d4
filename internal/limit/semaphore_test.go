package limit_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/internal/limit"
)

// occupy starts calls that each keep a slot until ctx ends, and counts those admitted.
func occupy(ctx context.Context, s *limit.Semaphore, calls int) (admitted *atomic.Int32, wait func()) {
	admitted = new(atomic.Int32)
	var running sync.WaitGroup
	for range calls {
		running.Go(func() {
			if release, err := s.Acquire(ctx); err == nil {
				admitted.Add(1)
				<-ctx.Done()
				release()
			}
		})
	}
	synctest.Wait()
	return admitted, running.Wait
}

func TestHangingCallsDelayAnotherBySeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := limit.NewSemaphore(32)
		ctx, cancel := context.WithCancel(t.Context())
		admitted, wait := occupy(ctx, s, 1000)
		assert.EqualValues(t, 32, admitted.Load())

		began := time.Now()
		release, err := s.Acquire(t.Context())
		require.NoError(t, err)
		release()
		assert.Equal(t, 3*time.Second, time.Since(began))
		cancel()
		wait()

		admitted, _ = occupy(t.Context(), s, 100)
		assert.EqualValues(t, 32, admitted.Load(), "the usual bound is back")
	})
}

func TestCancelledWaitKeepsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := limit.NewSemaphore(2)
		ctx, cancel := context.WithCancel(t.Context())
		_, wait := occupy(ctx, s, 50)
		cancel()
		wait()
		admitted, _ := occupy(t.Context(), s, 50)
		assert.EqualValues(t, 2, admitted.Load())
	})
}
