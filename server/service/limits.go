package service

import (
	"iter"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
)

const (
	// maxStreams bounds Subscribe streams and, separately, watches.
	maxStreams = 2000
	// maxOpaqueBytes bounds a UID or a version; ours are shorter.
	maxOpaqueBytes = 64
	// maxPayloadBytes leaves room, under 1 MiB, for a message's other fields.
	maxPayloadBytes = 960 << 10
	// handshakeTimeout ends a stream that never says who it is.
	handshakeTimeout = 30 * time.Second

	defaultPageSize = 500
	maxPageSize     = 1000
	maxHeldNames    = 10_000
	maxWarnedNames  = 100
)

// streamLimit bounds the streams of one kind.
type streamLimit struct {
	kind  string
	taken atomic.Int32
}

// take must be followed by free if it succeeds.
func (l *streamLimit) take() error {
	if l.taken.Add(1) > maxStreams {
		l.free()
		return rpcerror.New(codes.ResourceExhausted, rpcerror.LimitReached, "the limit of %d %s streams is reached; close some", maxStreams, l.kind)
	}
	return nil
}

func (l *streamLimit) free() { l.taken.Add(-1) }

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
