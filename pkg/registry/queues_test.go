package registry

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// timedQueues runs tasks that take a set time, and retries the interrupted ones.
type timedQueues struct {
	queues
	done          sync.Map
	interruptions atomic.Int32
}

func startTimedQueues(t *testing.T, takes func(name string) time.Duration) *timedQueues {
	t.Helper()
	q := &timedQueues{queues: newQueues(nil)}
	var running sync.WaitGroup
	q.start(t.Context(), &running, func(ctx context.Context, task lifecycle.Task, ended func()) {
		select {
		case <-time.After(takes(task.Name)):
			ended()
			q.done.Store(task.Name, true)
		case <-ctx.Done():
			ended()
			q.interruptions.Add(1)
			q.add(lifecycle.Task{Name: task.Name, Priority: lifecycle.Retry})
		}
	})
	t.Cleanup(func() {
		q.shutDown()
		running.Wait()
	})
	return q
}

func (q *timedQueues) addMany(prefix string, count int, priority lifecycle.Priority) {
	for i := range count {
		q.add(lifecycle.Task{Name: fmt.Sprint(prefix, i), Priority: priority})
	}
}

func (q *timedQueues) countDone(prefix string) (count int) {
	for name := range q.done.Range {
		if strings.HasPrefix(fmt.Sprint(name), prefix) {
			count++
		}
	}
	return count
}

var priorities = []lifecycle.Priority{lifecycle.Urgent, lifecycle.Removal, lifecycle.Deferrable, lifecycle.Retry, lifecycle.Background}

func TestSlowTenantsCostAHealthyOneASecondOrTwoAndStillGetTheirTurn(t *testing.T) {
	for _, slow := range priorities {
		synctest.Test(t, func(t *testing.T) {
			q := startTimedQueues(t, func(name string) time.Duration {
				if strings.HasPrefix(name, "slow") {
					return 10 * time.Second
				}
				return 10 * time.Millisecond
			})
			q.addMany("slow", 1000, slow)
			for round := range 5 {
				time.Sleep(time.Duration(round) * 2300 * time.Millisecond)
				for _, healthy := range priorities {
					q.add(lifecycle.Task{Name: fmt.Sprint("healthy", round, healthy), Priority: healthy})
				}
				time.Sleep(2 * time.Second)
				assert.Equal(t, (round+1)*len(priorities), q.countDone("healthy"), "behind slow tasks of priority %d", slow)
			}
			time.Sleep(12 * time.Minute)
			assert.Equal(t, 1000, q.countDone("slow"))
		})
	}
}

func TestNothingIsInterruptedInABurstOrWhileNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := startTimedQueues(t, func(name string) time.Duration {
			if strings.HasPrefix(name, "slow") {
				return 10 * time.Second
			}
			return 800 * time.Millisecond
		})
		q.addMany("slow-revocation", 8, lifecycle.Removal)
		q.addMany("slow-onboarding", 4, lifecycle.Urgent)
		q.addMany("burst", 1000, lifecycle.Urgent)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, 1012, q.countDone(""))
		assert.Zero(t, q.interruptions.Load())
	})
}

func TestNothingIsInterruptedWhileABusyAPIServerKeepsAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// It finishes 8 tenants a second, in turn, so that each waits two seconds.
		var mu sync.Mutex
		free := time.Now()
		q := startTimedQueues(t, func(string) time.Duration {
			mu.Lock()
			defer mu.Unlock()
			free = free.Add(time.Second / 8)
			return time.Until(free)
		})
		q.addMany("burst", 200, lifecycle.Urgent)
		time.Sleep(26 * time.Second)
		assert.Equal(t, 200, q.countDone(""))
		assert.Zero(t, q.interruptions.Load())
	})
}

func TestAHealthyTenantThatWasSlowOnceDoesNotWaitBehindThoseThatHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tried atomic.Bool
		q := startTimedQueues(t, func(name string) time.Duration {
			if name == "healthy0" && tried.Swap(true) {
				return 10 * time.Millisecond
			}
			return 30 * time.Second
		})
		q.addMany("slow-early", 20, lifecycle.Urgent)
		q.addMany("healthy", 1, lifecycle.Urgent)
		q.addMany("slow-late", 80, lifecycle.Urgent)
		time.Sleep(20 * time.Second)
		assert.Equal(t, 1, q.countDone("healthy"))
	})
}

func TestNothingIsInterruptedWhenEveryTenantIsSlow(t *testing.T) {
	for _, takes := range []time.Duration{1500 * time.Millisecond, 4 * time.Second, hangsAfter - time.Second} {
		synctest.Test(t, func(t *testing.T) {
			q := startTimedQueues(t, func(string) time.Duration { return takes })
			for wave := range 10 {
				q.addMany(fmt.Sprint("burst", wave, "-"), 15, lifecycle.Urgent)
				time.Sleep(300 * time.Millisecond)
			}
			time.Sleep(10 * takes)
			assert.Equal(t, 150, q.countDone(""), takes)
			assert.Zero(t, q.interruptions.Load(), takes)
		})
	}
}

func TestAHealthyTenantAmongAHundredThatHangWaitsOnceForTheVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := startTimedQueues(t, func(name string) time.Duration {
			if name == "healthy0" {
				return 10 * time.Millisecond
			}
			return 30 * time.Second
		})
		q.addMany("slow-early", 50, lifecycle.Urgent)
		q.addMany("healthy", 1, lifecycle.Urgent)
		q.addMany("slow-late", 50, lifecycle.Urgent)
		time.Sleep(hangsAfter + 6*slowAfter)
		assert.Equal(t, 1, q.countDone("healthy"))
	})
}

func TestAfterAnOutageSlowTenantsAreSoonLeftToFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(hangsAfter + slowAfter/2)
		q := startTimedQueues(t, func(string) time.Duration { return max(time.Until(back), 0) + 1500*time.Millisecond })
		q.addMany("burst", 300, lifecycle.Urgent)
		time.Sleep(hangsAfter + 3*slowAfter)
		duringOutage := q.interruptions.Load()
		assert.Positive(t, duringOutage)
		time.Sleep(time.Minute)
		assert.Equal(t, 300, q.countDone(""))
		assert.Equal(t, duringOutage, q.interruptions.Load())
	})
}
