package lifecycle

import "time"

const (
	// MaxNamespaces is the most tenants that a registry takes on.
	MaxNamespaces = 50_000
	// MaxErrorBytes is where error text is cut.
	MaxErrorBytes = 1 << 10
	// RemovedRetention is how long a REMOVED record is kept.
	RemovedRetention = 10 * time.Minute

	// maxLabelBytes keeps any one event or record well under a message's 1 MiB.
	maxLabelBytes = 256 << 10
	// registeringDelay spares a quick onboarding a second condition write.
	registeringDelay = 2 * time.Second
	// backgroundWindow is how many resyncs and retries a stream has in flight,
	// which leaves the client room for a new tenant.
	backgroundWindow = 16

	firstRetry   = 500 * time.Millisecond
	longestRetry = 30 * time.Second
)

// Config is what a Machine is told once.
type Config struct {
	Components []Component
	// Static names the namespaces that are selected without a label.
	Static []string
	// AccessNamespaces says where a component has access for a tenant.
	AccessNamespaces func(tenant, component string) []string
	Timing           Timing
	// TrackOnly holds every removal of a served namespace until it is approved.
	TrackOnly bool
	// Capacity is how many tenants to take on; further ones stay DISCOVERED.
	Capacity int
	// Seed drives the jitter.
	Seed uint64
}

// Timing holds the periods that an operator can set.
type Timing struct {
	RemovalGrace   time.Duration
	RemovalTimeout time.Duration
	RevokeDelay    time.Duration
	AckTimeout     time.Duration
	// ResyncPeriod of zero turns periodic resync off.
	ResyncPeriod time.Duration
}

// Component is a kind of subscriber.
type Component struct {
	Name string
	// Required components must acknowledge a namespace before it is ACTIVE.
	Required bool
	// Lower stages get a new namespace first and lose it last.
	Stage int
}
