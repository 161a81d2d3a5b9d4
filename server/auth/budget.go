package auth

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// Reviews a second, and at once, for tokens that are not trusted yet.
const (
	sourceRate, sourceBurst = 10, 50
	sharedRate, sharedBurst = 50, 200
)

// budget bounds what strangers can make the registry ask of the API server.
// Each source has an allowance, so that one cannot use up everyone's. Strange
// sources share a second, so that many cannot add up.
type budget struct {
	mu     sync.Mutex
	shared *rate.Limiter
	// Both map a source to its limiter. They are apart so that no number of
	// strangers can evict a source that a trusted caller came from.
	strange, vouched *lru.Cache
}

func newBudget() *budget {
	return &budget{
		shared:  rate.NewLimiter(sharedRate, sharedBurst),
		strange: lru.New(cacheSize),
		vouched: lru.New(cacheSize),
	}
}

// spend reports whether the source may cause one more review.
func (b *budget) spend(source string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, vouched := b.vouched.Get(source); vouched {
		return limiterIn(b.vouched, source).Allow()
	}
	return limiterIn(b.strange, source).Allow() && b.shared.Allow()
}

// vouchFor notes that a trusted caller came from the source, so that its next
// token is reviewed even during a flood from elsewhere. It also gives back the
// review that this caller cost, as a standby speaks for any number of them.
func (b *budget) vouchFor(source string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	limiterIn(b.vouched, source).AllowN(time.Now(), -1)
}

func limiterIn(sources *lru.Cache, source string) *rate.Limiter {
	value, _ := sources.Get(source)
	limiter, ok := value.(*rate.Limiter)
	if !ok {
		limiter = rate.NewLimiter(sourceRate, sourceBurst)
		sources.Add(source, limiter)
	}
	return limiter
}
