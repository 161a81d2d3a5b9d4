package rig

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// Proxy passes loopback TCP connections on, and can stop doing so in silence.
// With several targets it is a Service: it takes them in turn, and skips any
// that refuses.
type Proxy struct {
	Address string

	targets []string
	turn    atomic.Int64

	mu sync.Mutex
	// stalled is true while new connections start out stalled.
	stalled bool
	links   map[*link]bool
}

// link is one connection through the proxy.
type link struct {
	cut context.CancelFunc
	// resumed is nil while it passes. The proxy's lock guards it.
	resumed chan struct{}
}

// NewProxy starts a proxy that ends with t.
func NewProxy(t T, targets ...string) *Proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Must(t, err)
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	p := &Proxy{Address: listener.Addr().String(), targets: targets, links: map[*link]bool{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(t.Context(), conn)
		}
	}()
	return p
}

// StallOpen stops passing anything on the open connections, even their end, as
// a firewall does that has forgotten them. New connections work.
func (p *Proxy) StallOpen() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stallLinks()
}

// Stall is StallOpen for new connections too.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stallLinks()
	p.stalled = true
}

func (p *Proxy) stallLinks() {
	for l := range p.links {
		if l.resumed == nil {
			l.resumed = make(chan struct{})
		}
	}
}

// Resume ends a stall. What was held back is delivered.
func (p *Proxy) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalled = false
	for l := range p.links {
		if l.resumed != nil {
			close(l.resumed)
			l.resumed = nil
		}
	}
}

// Cut closes the open connections.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
}

func (p *Proxy) serve(ctx context.Context, caller net.Conn) {
	defer caller.Close()
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	l := &link{cut: cut}
	p.mu.Lock()
	p.links[l] = true
	if p.stalled {
		p.stallLinks()
	}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	}()

	first := int(p.turn.Add(1) - 1)
	for i := range p.targets {
		target, err := new(net.Dialer).DialContext(ctx, "tcp", p.targets[(first+i)%len(p.targets)])
		if err == nil {
			go p.pass(ctx, l, caller, target)
			go p.pass(ctx, l, target, caller)
			<-ctx.Done()
			_ = target.Close()
			return
		}
	}
}

func (p *Proxy) pass(ctx context.Context, l *link, from, to net.Conn) {
	defer l.cut()
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := from.Read(buffer)
		p.mu.Lock()
		resumed := l.resumed
		p.mu.Unlock()
		if resumed != nil {
			select {
			case <-resumed:
			case <-ctx.Done():
				return
			}
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
