package auth

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

const (
	// Reviews a second, and at once, for tokens that are not trusted.
	sourceRate, sourceBurst = 10, 50
	sharedRate, sharedBurst = 50, 200
	// Readers a second, and at once, that one tenant may have reviewed.
	readerRate, readerBurst = 2, 20
	// A tenant's reader is reviewed for its token, for the cluster and for the tenant.
	reviewsPerReader = 3
)

// budget bounds the reviews that untrusted callers can cause. Each source has
// an allowance, and unknown sources share a second one, so that many cannot add up.
type budget struct {
	mu     sync.Mutex
	shared *rate.Limiter
	// Both map a source to its limiter. They are apart so that unknown sources
	// cannot evict one that a trusted caller came from.
	unknown, trusted *lru.Cache
	tenants          *lru.Cache
}

func newBudget() *budget {
	return &budget{
		shared:  rate.NewLimiter(sharedRate, sharedBurst),
		unknown: lru.New(cacheSize),
		trusted: lru.New(cacheSize),
		tenants: lru.New(cacheSize),
	}
}

// spend reports whether the source may cause one more review.
func (b *budget) spend(source string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, limiter := range b.limitersOf(source) {
		if !limiter.Allow() {
			return false
		}
	}
	return true
}

// trust notes that a trusted caller came from the source, so that its next token
// is reviewed even during a flood. It refunds one review, since a standby speaks for many callers.
func (b *budget) trust(source string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	limiterIn(b.trusted, source, sourceRate, sourceBurst).AllowN(time.Now(), -1)
}

// chargeTenant moves the cost of a verified reader from its source to its tenant,
// if that has allowance left. So one tenant cannot use up a console's or a standby's.
func (b *budget) chargeTenant(tenant, source string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !limiterIn(b.tenants, tenant, readerRate, readerBurst).Allow() {
		return false
	}
	for _, limiter := range b.limitersOf(source) {
		limiter.AllowN(time.Now(), -reviewsPerReader)
	}
	return true
}

func (b *budget) limitersOf(source string) []*rate.Limiter {
	if _, trusted := b.trusted.Get(source); trusted {
		return []*rate.Limiter{limiterIn(b.trusted, source, sourceRate, sourceBurst)}
	}
	return []*rate.Limiter{limiterIn(b.unknown, source, sourceRate, sourceBurst), b.shared}
}

func limiterIn(limiters *lru.Cache, key string, perSecond rate.Limit, burst int) *rate.Limiter {
	value, _ := limiters.Get(key)
	limiter, ok := value.(*rate.Limiter)
	if !ok {
		limiter = rate.NewLimiter(perSecond, burst)
		limiters.Add(key, limiter)
	}
	return limiter
}
