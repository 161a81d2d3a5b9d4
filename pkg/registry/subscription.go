package registry

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

// Subscription is one subscriber's stream. One goroutine may call Next while
// another calls the other methods.
type Subscription struct {
	registry       *Registry
	id             lifecycle.StreamID
	component      string
	log            *zap.Logger
	wake, replaced chan struct{}
}

// CheckComponent returns a lifecycle.UnknownComponentError unless name is configured.
func (r *Registry) CheckComponent(name string) error { return r.config.CheckComponent(name) }

// Subscribe waits for the first sync, then opens a stream. The caller must close it.
func (r *Registry) Subscribe(ctx context.Context, hello lifecycle.Hello, known []lifecycle.Known) (*Subscription, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.synced:
	}
	s := &Subscription{
		registry:  r,
		component: hello.Component,
		log:       r.parts.Log.With(zap.String("component", hello.Component), zap.String("instance", hello.Instance)),
		wake:      make(chan struct{}, 1),
		replaced:  make(chan struct{}),
	}
	var err error
	r.update(func(m *lifecycle.Machine, now time.Time) {
		if s.id, err = m.Connect(now, hello, known); err == nil {
			r.subscriptions[s.id] = s
		}
	})
	if err != nil {
		return nil, err
	}
	s.log.Info("subscriber connected", zap.Int("known", len(known)))
	return s, nil
}

// Next waits for something to send.
func (s *Subscription) Next(ctx context.Context) (lifecycle.Batch, error) {
	for {
		select {
		case <-ctx.Done():
			return lifecycle.Batch{}, ctx.Err()
		case <-s.wake:
		}
		var batch lifecycle.Batch
		s.registry.update(func(m *lifecycle.Machine, now time.Time) { batch = m.Next(now, s.id) })
		if !batch.Empty() {
			s.registry.parts.Metrics.Sent(s.component, batch.Events)
			return batch, nil
		}
	}
}

// Acknowledge applies the subscriber's answers.
func (s *Subscription) Acknowledge(acks []lifecycle.Ack) {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) { m.Acknowledge(now, s.id, acks) })
}

// HalfClose makes the subscriber an observer.
func (s *Subscription) HalfClose() {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) { m.HalfClose(now, s.id) })
}

// Replaced is closed when a newer stream of the same instance takes over.
func (s *Subscription) Replaced() <-chan struct{} { return s.replaced }

// Close ends the stream.
func (s *Subscription) Close() {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) {
		m.Disconnect(now, s.id)
		delete(s.registry.subscriptions, s.id)
	})
	s.log.Info("subscriber disconnected")
}
