package leader

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/kube"
)

var errLapsed = errors.New("the connection was dropped because the Lease was not renewed in time")

// Fenced returns a copy of config whose clients write only while Leading is
// true. A write waits for that; reads do not.
func (e *Election) Fenced(config *rest.Config) *rest.Config {
	fenced := kube.Intercept(config, func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodGet {
			if err := e.fence.wait(request.Context()); err != nil {
				return nil, err
			}
		}
		return next.RoundTrip(request)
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

// fencedConn checks again at the socket, since a process that was paused would
// otherwise send the writes that had already passed the fence. Bytes do not tell
// a write from a read, so the whole connection fails.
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
