// Package limit bounds the memory that callers can take before they are
// authorized. It is one of the service's own parts, not an API for other programs.
//
// All connections without an authorized call share one budget. When it runs out,
// the oldest of them is closed. Refusing the newest instead would let anyone
// lock real callers out, and those are authorized within milliseconds.
package limit

import (
	"container/list"
	"net"
	"sync"
)

// What a connection and a call are charged, besides the bytes that they send.
const (
	ConnCost = 16 << 10
	CallCost = 16 << 10
)

// Listener charges its connections to a budget.
type Listener struct {
	net.Listener
	budget int

	mu    sync.Mutex
	spent int
	// charged holds each *Conn that costs something, oldest first.
	charged list.List
}

// NewListener returns a Listener with a budget in bytes.
func NewListener(listener net.Listener, budget int) *Listener {
	return &Listener{Listener: listener, budget: budget}
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: conn, listener: l}
	c.change(func() {})
	return c, nil
}

// Conn is a connection of a Listener.
type Conn struct {
	net.Conn
	listener *Listener

	// The listener's mutex guards the rest.
	open, authorized, unread int
	bytes, cost              int
	closed                   bool
	entry                    *list.Element
}

// addr leads from a gRPC peer back to its connection.
type addr struct {
	net.Addr
	conn *Conn
}

// RemoteAddr implements net.Conn.
func (c *Conn) RemoteAddr() net.Addr { return addr{c.Conn.RemoteAddr(), c} }

// ConnAt returns the connection that has a remote address, or nil if it is no Listener's.
func ConnAt(remote net.Addr) *Conn {
	a, _ := remote.(addr)
	return a.conn
}

// Read implements net.Conn.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.change(func() { c.bytes += n })
	return n, err
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.change(func() { c.closed = true })
	return c.Conn.Close()
}

// Open charges for a call until done is called.
func (c *Conn) Open() (done func()) { return c.count(&c.open) }

// Authorized exempts the connection until done is called.
func (c *Conn) Authorized() (done func()) { return c.count(&c.authorized) }

// Unread charges even an exempt connection until done is called. It is for a
// request that is buffered whole before its caller can be checked.
func (c *Conn) Unread() (done func()) { return c.count(&c.unread) }

func (c *Conn) count(counter *int) (done func()) {
	c.change(func() { *counter++ })
	return sync.OnceFunc(func() {
		c.change(func() {
			if *counter--; c.open == 0 {
				c.bytes = 0
			}
		})
	})
}

// change applies an update, and closes connections until the budget holds.
func (c *Conn) change(update func()) {
	l := c.listener
	var evicted []*Conn
	l.mu.Lock()
	update()
	c.charge()
	for l.spent > l.budget {
		oldest, _ := l.charged.Front().Value.(*Conn)
		oldest.closed = true
		oldest.charge()
		evicted = append(evicted, oldest)
	}
	l.mu.Unlock()
	for _, conn := range evicted {
		_ = conn.Conn.Close()
	}
}

func (c *Conn) charge() {
	l, before := c.listener, c.cost
	switch {
	case c.closed || (c.authorized > 0 && c.unread == 0):
		c.cost, c.bytes = 0, 0
	case c.authorized > 0:
		c.cost = c.unread*CallCost + c.bytes
	default:
		c.cost = ConnCost + c.open*CallCost + c.bytes
	}
	l.spent += c.cost - before
	if before == 0 && c.cost > 0 {
		c.entry = l.charged.PushBack(c)
	} else if before > 0 && c.cost == 0 {
		l.charged.Remove(c.entry)
	}
}
