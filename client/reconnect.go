package client

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	firstRetry = 50 * time.Millisecond
	// This one is short because it adds to the time of a failover.
	maxUnavailableRetry = 750 * time.Millisecond
	// A refusal needs an operator, and each attempt costs a TokenReview.
	maxRefusedRetry = 5 * time.Second
	// A stream that lasts this long resets the backoff, so that one ended by its
	// token's expiry is replaced at once.
	steadyAfter = 5 * time.Second
)

var errStreamEnded = status.Error(codes.Unavailable, "the registry ended the stream")

// stayConnected subscribes again and again until ctx ends. It fails only if the
// dial options are invalid.
func (c *Client) stayConnected(ctx context.Context) error {
	delay := firstRetry
	for ctx.Err() == nil {
		conn, err := dial.New(c.dial, c.dialOptions...)
		if err != nil {
			return err
		}
		delay = c.useConnection(ctx, conn, delay)
		_ = conn.Close() // It fails only if already closed.
	}
	return nil
}

// useConnection subscribes until ctx ends or the replica that it reached proves
// unable to serve. It takes and returns the delay before a retry.
func (c *Client) useConnection(ctx context.Context, conn *grpc.ClientConn, delay time.Duration) time.Duration {
	for {
		began := time.Now()
		answered, err := c.subscribe(ctx, nsregistryv1.NewRegistryServiceClient(conn))
		if ctx.Err() != nil {
			return delay
		}
		// A standby that cannot reach the leader keeps its connection open, and only
		// a new one lets the Service pick another replica.
		redial := !answered && status.Code(err) == codes.Unavailable && conn.GetState() == connectivity.Ready
		if errors.Is(err, io.EOF) {
			err = errStreamEnded
		}
		c.disconnected(err)

		if time.Since(began) > steadyAfter {
			delay = firstRetry
		}
		delay = min(delay, maxRetry(err))
		if !sleep(ctx, delay/2+rand.N(delay/2)) || redial {
			return 2 * delay
		}
		delay *= 2
	}
}

func maxRetry(err error) time.Duration {
	if status.Code(err) == codes.Unavailable {
		return maxUnavailableRetry
	}
	return maxRefusedRetry
}

// disconnected records why a stream ended, and logs it unless it is a repeat.
func (c *Client) disconnected(err error) {
	c.mu.Lock()
	previous := c.problem
	c.problem = err
	c.mu.Unlock()
	if previous == nil || previous.Error() != err.Error() {
		c.log.Warn("no stream from the namespace registry; keeping our namespaces and retrying",
			"address", c.dial.Address, "error", err.Error())
	}
}

// connected takes note of a stream's first response.
func (c *Client) connected(s *subscription) {
	close(s.answered)
	c.mu.Lock()
	c.problem = nil
	c.mu.Unlock()
	c.log.Info("subscribed to the namespace registry", "address", c.dial.Address, "instance", c.config.Instance)
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
