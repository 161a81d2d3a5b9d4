package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const retryInterval = 250 * time.Millisecond

var errInterrupted = errors.New("interrupted")

// Output is where and how a command prints.
type Output struct {
	Format Format
	// Stdout gets the answer; Stderr gets progress, notes and questions.
	Stdout, Stderr io.Writer
}

// Admin runs commands against one registry.
type Admin struct {
	connection Connection
	conn       *grpc.ClientConn
	api        nsregistryv1.AdminServiceClient
	format     Format
	out, notes *Terminal
}

// Connect checks the settings. The connection itself is made by the first call.
func Connect(connection Connection, output Output) (*Admin, error) {
	connection, err := connection.resolve(os.Getenv)
	if err != nil {
		return nil, err
	}
	options, extra, err := connection.credentialOptions()
	if err != nil {
		return nil, Usage(err)
	}
	a := &Admin{connection: connection, format: output.Format, out: NewTerminal(output.Stdout), notes: NewTerminal(output.Stderr)}
	if a.conn, err = dial.New(options, append(extra, grpc.WithUnaryInterceptor(a.awaitLeader))...); err != nil {
		return nil, Usage(err)
	}
	a.api = nsregistryv1.NewAdminServiceClient(a.conn)
	return a, nil
}

// Close ends the connection.
func (a *Admin) Close() { _ = a.conn.Close() }

// connected tells an UNAVAILABLE that the registry sent from one that gRPC made up.
func (a *Admin) connected() bool { return a.conn.GetState() == connectivity.Ready }

// awaitLeader repeats a call for as long as a registry answers that it cannot
// serve yet, so that a script does not notice a failover. A registry that was
// never reached fails at once.
//
//nolint:revive // gRPC fixes the parameters of an interceptor.
func (a *Admin) awaitLeader(ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	ctx, cancel := context.WithTimeout(ctx, a.connection.RequestTimeout)
	defer cancel()
	// A repeated approval that had arrived the first time would be refused as "not held".
	repeatable := method != nsregistryv1.AdminService_ApproveRemovals_FullMethodName
	var unavailable error
	for {
		reached := a.connected() || unavailable != nil
		err := invoke(ctx, method, request, reply, conn, options...)
		switch code := status.Code(err); {
		case code == codes.DeadlineExceeded && unavailable != nil:
			return unavailable
		case code == codes.DeadlineExceeded:
			return status.Errorf(code, "no answer within %s", a.connection.RequestTimeout)
		case code != codes.Unavailable || !repeatable || !reached && !a.connected():
			return err
		case unavailable == nil:
			a.noteRetry(err)
		}
		unavailable = err
		pause(ctx)
	}
}

func (a *Admin) noteRetry(err error) {
	a.notes.Line(Span{"Retrying: " + a.explain(err).Error(), Faint})
}

// pause waits before a retry, and reports whether ctx is still live.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryInterval):
		return true
	}
}
