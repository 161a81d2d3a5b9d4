package leader

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

var errLapsed = errors.New("the connection was dropped because the Lease was not renewed in time")

// Fenced returns a copy of config whose clients write only while Leading is
// true. A write waits for that; reads do not.
func (e *Election) Fenced(config *rest.Config) *rest.Config {
	fenced := rest.CopyConfig(config)
	fenced.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return fencedTransport{fence: e.fence, next: next}
	})
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	fenced.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return fencedConn{Conn: conn, fence: e.fence, dialled: time.Now()}, nil
	}
	return fenced
}

type fencedTransport struct {
	fence *fence
	next  http.RoundTripper
}

func (t fencedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return t.next.RoundTrip(request)
	}
	if err := t.fence.wait(request.Context()); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t fencedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// fencedConn checks again at the last moment. A busy process that is paused has
// many writes between fencedTransport and the socket, and would send them on
// waking. Bytes do not tell a write from a read, so the whole connection fails.
type fencedConn struct {
	net.Conn
	fence   *fence
	dialled time.Time
}

func (c fencedConn) Write(p []byte) (int, error) {
	if c.fence.lapsedSince(c.dialled) {
		_ = c.Close()
		return 0, errLapsed
	}
	return c.Conn.Write(p)
}
