package registry

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// Subscription is one subscriber's stream. One goroutine may call Next while
// another calls the other methods.
type Subscription struct {
	registry       *Registry
	id             delivery.StreamID
	component      string
	log            *zap.Logger
	wake, replaced chan struct{}
}

// CheckComponent returns a delivery.UnknownComponentError unless name is configured.
func (r *Registry) CheckComponent(name string) error {
	return delivery.CheckComponent(r.config.Components, name)
}

// Subscribe waits for the first sync, then opens a stream with its inventory and the
// failures that still stand. The caller must close it.
func (r *Registry) Subscribe(ctx context.Context, hello delivery.Hello, known []delivery.Known, failures []delivery.Retraction) (*Subscription, error) {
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
		if s.id, err = m.Streams(now).Connect(hello, known); err == nil {
			m.Streams(now).Retract(s.id, failures)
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
func (s *Subscription) Next(ctx context.Context) (delivery.Batch, error) {
	for {
		select {
		case <-ctx.Done():
			return delivery.Batch{}, ctx.Err()
		case <-s.wake:
		}
		var batch delivery.Batch
		s.registry.update(func(m *lifecycle.Machine, now time.Time) { batch = m.Streams(now).Next(s.id) })
		if len(batch.Events) > 0 || batch.Synced {
			s.registry.parts.Metrics.Sent(s.component, batch.Events)
			return batch, nil
		}
	}
}

// Answer applies the subscriber's acks, then its retractions.
func (s *Subscription) Answer(acks []delivery.Ack, retractions []delivery.Retraction) {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) {
		m.Streams(now).Acknowledge(s.id, acks)
		m.Streams(now).Retract(s.id, retractions)
	})
}

// Goodbye says that the instance has stopped serving. Close must still follow.
func (s *Subscription) Goodbye() {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) { m.Streams(now).Goodbye(s.id) })
	s.log.Info("subscriber said goodbye")
}

// HalfClose makes the subscriber an observer.
func (s *Subscription) HalfClose() {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) { m.Streams(now).HalfClose(s.id) })
}

// Replaced is closed when a newer stream of the same instance takes over.
func (s *Subscription) Replaced() <-chan struct{} { return s.replaced }

// Close ends the stream.
func (s *Subscription) Close() {
	s.registry.update(func(m *lifecycle.Machine, now time.Time) {
		m.Streams(now).Disconnect(s.id)
		delete(s.registry.subscriptions, s.id)
	})
	s.log.Info("subscriber disconnected")
}
