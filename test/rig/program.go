package rig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// T is the part of *testing.T that the rig uses. Main gives one to a program.
type T interface {
	Context() context.Context
	Cleanup(func())
	Helper()
	Failed() bool
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Main runs a program as if it were a test, then its cleanups, and exits with 1
// if it failed. Ctrl-C ends its context; what goes wrong from then on is no
// failure. Unlike a test's, its Fatalf may be called from any goroutine.
func Main(run func(T)) {
	interrupt, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	p := &program{interrupt: interrupt}
	p.ctx, p.cancel = context.WithCancel(interrupt)
	runToEnd(func() { run(p) })
	p.cancel()
	for cleanup := p.popCleanup(); cleanup != nil; cleanup = p.popCleanup() {
		runToEnd(cleanup)
	}
	stop()
	if p.Failed() {
		os.Exit(1)
	}
}

// runToEnd returns also if f ends its goroutine.
func runToEnd(f func()) {
	var done sync.WaitGroup
	done.Go(f)
	done.Wait()
}

type program struct {
	interrupt, ctx context.Context
	cancel         context.CancelFunc
	failed         atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (p *program) Context() context.Context { return p.ctx }
func (p *program) Helper()                  {}
func (p *program) Failed() bool             { return p.failed.Load() }

func (p *program) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (p *program) Errorf(format string, args ...any) {
	if p.interrupt.Err() == nil {
		p.failed.Store(true)
		p.Logf(format, args...)
	}
}

func (p *program) Fatalf(format string, args ...any) {
	// The first failure ends the context, which then fails every other wait.
	if p.ctx.Err() == nil || !p.Failed() {
		p.Errorf(format, args...)
	}
	p.cancel()
	runtime.Goexit()
}

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) popCleanup() func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.cleanups) == 0 {
		return nil
	}
	last := p.cleanups[len(p.cleanups)-1]
	p.cleanups = p.cleanups[:len(p.cleanups)-1]
	return last
}
