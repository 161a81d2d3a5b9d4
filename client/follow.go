package client

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	firstRetry = 50 * time.Millisecond
	// Failover waits on this one. Dials have a slower backoff of their own.
	maxUnavailableRetry = 750 * time.Millisecond
	// A refusal needs an operator, and each attempt costs a TokenReview.
	maxRefusedRetry = 5 * time.Second
	// A stream that lasts this long resets the backoff, so that one ended by its
	// token's expiry is replaced at once.
	steadyAfter = 5 * time.Second
)

var errStreamEnded = status.Error(codes.Unavailable, "the registry ended the stream")

// follow subscribes again and again until ctx ends.
func (c *Client) follow(ctx context.Context, registry nsregistryv1.RegistryServiceClient) {
	delay := firstRetry
	for {
		began := time.Now()
		err := c.subscribe(ctx, registry)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errRecheck) {
			continue
		}
		if errors.Is(err, io.EOF) {
			err = errStreamEnded
		}
		c.disconnected(err)

		if time.Since(began) > steadyAfter {
			delay = firstRetry
		}
		delay = min(delay, maxRetry(err))
		if !sleep(ctx, delay/2+rand.N(delay/2)) {
			return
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

func (c *Client) connected() {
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
