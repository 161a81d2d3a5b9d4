package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"

	"google.golang.org/grpc/credentials"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

// attempt is how far one try to connect came.
type attempt struct {
	// dialled is true once something accepted the connection.
	dialled bool
	// err is nil if the handshake succeeded, or if gRPC's own dial failed.
	err error
}

// permanent reports a failure that waiting will not cure.
func (a attempt) permanent() bool {
	return errors.As(a.err, new(*tls.CertificateVerificationError)) || errors.As(a.err, new(tls.RecordHeaderError)) ||
		errors.As(a.err, new(*remote.RefusedError))
}

// attempts keeps the latest attempt, since gRPC reduces a connection's error to text.
type attempts struct{ latest atomic.Pointer[attempt] }

func (a *attempts) last() attempt {
	if latest := a.latest.Load(); latest != nil {
		return *latest
	}
	return attempt{}
}

func (a *attempts) observeDials(dial func(context.Context) (net.Conn, error)) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, _ string) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil {
			a.latest.Store(&attempt{err: err})
		}
		return conn, err
	}
}

func (a *attempts) observeHandshakes(transport credentials.TransportCredentials) credentials.TransportCredentials {
	return observedTransport{TransportCredentials: transport, attempts: a}
}

type observedTransport struct {
	credentials.TransportCredentials
	attempts *attempts
}

func (o observedTransport) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := o.TransportCredentials.ClientHandshake(ctx, authority, raw)
	o.attempts.latest.Store(&attempt{dialled: true, err: err})
	return conn, info, err
}

func (o observedTransport) Clone() credentials.TransportCredentials { return o }
