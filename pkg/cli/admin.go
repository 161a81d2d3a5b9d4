package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const retryInterval = 250 * time.Millisecond

var errInterrupted = errors.New("interrupted")

// Output is where and how a command prints.
type Output struct {
	Format Format
	// Stdout gets the answer; Stderr gets progress, notes and questions.
	Stdout, Stderr io.Writer
	Invocation     Invocation
}

// Admin runs commands against one registry.
type Admin struct {
	connection Connection
	// cluster and install are nil if an address was given.
	cluster *remote.Cluster
	install *remote.Install

	conn     *grpc.ClientConn
	api      nsregistryv1.AdminServiceClient
	attempts attempts
	// answered is true once the registry has answered any call.
	answered atomic.Bool

	format     Format
	out, notes *Terminal
}

// Connect checks the settings and, with no address, finds the install. The
// connection itself is made by the first call.
func Connect(ctx context.Context, given Connection, output Output) (*Admin, error) {
	connection, err := given.resolve(os.Getenv)
	if err != nil {
		return nil, Usage(err)
	}
	a := &Admin{connection: connection, format: output.Format, out: NewTerminal(output.Stdout), notes: NewTerminal(output.Stderr)}
	a.out.invocation = output.Invocation.with(connection)
	if given.Address != connection.Address && (given.Kubeconfig.Context != "" || given.Target != remote.Target{}) {
		a.notes.Line(Span{"Asking the registry at " + connection.Address + ", since " + dial.EnvAddress + " is set.", Faint})
	}
	ctx, cancel := context.WithTimeout(ctx, connection.RequestTimeout)
	defer cancel()
	if err := a.connect(ctx); err != nil {
		return nil, asUsage(err)
	}
	a.api = nsregistryv1.NewAdminServiceClient(a.conn)
	return a, nil
}

// Close ends the connection.
func (a *Admin) Close() { _ = a.conn.Close() }

// fromRegistry tells a registry that cannot answer from one that cannot be reached.
// A timeout carries no reason, so the connection's state counts too.
func (a *Admin) fromRegistry(err error) bool {
	return rpcerror.ReasonOf(err) != "" || a.conn.GetState() == connectivity.Ready
}

// mayConnectSoon is true if one pod has failed, and so the next may work.
func (a *Admin) mayConnectSoon() bool {
	last := a.attempts.last()
	return a.install != nil && !last.permanent() && !errors.Is(last.err, remote.ErrNoPod)
}

// awaitLeader repeats a call while the registry cannot serve it yet, so that a
// script does not notice a failover. An address that never answered fails at once.
//
//nolint:revive // gRPC fixes the parameters of an interceptor.
func (a *Admin) awaitLeader(ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	ctx, cancel := context.WithTimeout(ctx, a.connection.RequestTimeout)
	defer cancel()
	// A repeated approval that had arrived the first time would be refused as "not held".
	repeatable := method != nsregistryv1.AdminService_ApproveRemovals_FullMethodName
	if !repeatable {
		// Its one try must not be spent on a connection that is being remade.
		options = append(options, grpc.WaitForReady(true))
	}
	var unavailable error
	for {
		err := invoke(ctx, method, request, reply, conn, options...)
		if err == nil || a.fromRegistry(err) {
			a.answered.Store(true)
		}
		switch code := status.Code(err); {
		case code == codes.DeadlineExceeded && unavailable != nil:
			return unavailable
		case code == codes.DeadlineExceeded:
			return status.Errorf(code, "no answer within %s", a.connection.RequestTimeout)
		case code != codes.Unavailable || !repeatable || !a.answered.Load() && !a.mayConnectSoon():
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
