package limit_test

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/server/limit"
)

// endless is a listener whose connections always have more to read.
type endless struct{ net.Listener }

func (endless) Accept() (net.Conn, error) { return &endlessConn{}, nil }

type endlessConn struct {
	net.Conn
	closed bool
}

func (c *endlessConn) Close() error {
	c.closed = true
	return nil
}

func (c *endlessConn) Read(p []byte) (int, error) {
	if c.closed {
		return 0, net.ErrClosed
	}
	return len(p), nil
}

func (*endlessConn) RemoteAddr() net.Addr { return &net.TCPAddr{} }

const budget = 8 * limit.ConnCost

func accept(t *testing.T, listener net.Listener) *limit.Conn {
	t.Helper()
	conn, err := listener.Accept()
	require.NoError(t, err)
	return limit.ConnAt(conn.RemoteAddr())
}

func read(conn net.Conn, bytes int64) error {
	_, err := io.CopyN(io.Discard, conn, bytes)
	return err
}

func TestTheOldestUnauthorizedConnectionsMakeRoom(t *testing.T) {
	listener := limit.NewListener(endless{}, budget)
	subscriber, idle := accept(t, listener), accept(t, listener)
	subscriber.Open()
	left := subscriber.Authorized()
	flood := func() (newest *limit.Conn) {
		for range 100 {
			newest = accept(t, listener)
		}
		return newest
	}

	assert.NoError(t, read(flood(), 1))
	assert.Error(t, read(idle, 1))
	assert.NoError(t, read(subscriber, 10*budget))

	left()
	flood()
	assert.Error(t, read(subscriber, 1))
}

func TestCallsAndTheirBytesAreChargedUntilTheyEnd(t *testing.T) {
	listener := limit.NewListener(endless{}, budget)
	polite := accept(t, listener)
	for range 100 {
		done := polite.Open()
		require.NoError(t, read(polite, budget/2))
		done()
	}

	many := accept(t, listener)
	for range budget / limit.CallCost {
		many.Open()
	}
	assert.Error(t, read(many, 1))

	assert.Error(t, read(accept(t, listener), 2*budget))

	unfinished := accept(t, listener)
	unfinished.Authorized()
	unfinished.Unread()
	assert.Error(t, read(unfinished, 2*budget), "an authorized call does not cover others")
}
