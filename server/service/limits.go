package service

import (
	"iter"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	// maxStreams bounds Subscribe streams and, separately, watches.
	maxStreams = 2000
	maxParts   = 16
	// maxInstanceBytes fits any pod's name.
	maxInstanceBytes = 253
	// maxOpaqueBytes bounds a UID or a version; ours are shorter.
	maxOpaqueBytes = 64
	// maxPayloadBytes leaves room, under 1 MiB, for a message's other fields.
	maxPayloadBytes = 960 << 10
	// handshakeTimeout frees the place of a stream that never says who it is.
	handshakeTimeout = 30 * time.Second

	defaultPageSize = 500
	maxPageSize     = 1000
	maxHeldNames    = 10_000
)

// places bounds the streams of one kind.
type places struct {
	kind  string
	taken atomic.Int32
}

// take must be followed by release if it succeeds.
func (p *places) take() error {
	if p.taken.Add(1) > maxStreams {
		p.release()
		return status.Errorf(codes.ResourceExhausted, "the limit of %d %s streams is reached; close some", maxStreams, p.kind)
	}
	return nil
}

func (p *places) release() { p.taken.Add(-1) }

// fitting returns how many of the first items fit in one message: at least one,
// if there is one.
func fitting[M proto.Message](items []M) int {
	const framing = 8
	size := 0
	for i, item := range items {
		if size += proto.Size(item) + framing; size > maxPayloadBytes && i > 0 {
			return i
		}
	}
	return len(items)
}

// payloads splits items into messages' worth, and says which is the last. No
// items make one empty payload.
func payloads[M proto.Message](items []M) iter.Seq2[[]M, bool] {
	return func(yield func([]M, bool) bool) {
		for {
			n := fitting(items)
			last := n == len(items)
			if !yield(items[:n], last) || last {
				return
			}
			items = items[n:]
		}
	}
}
