package lifecycle

import (
	"time"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
)

const (
	// MaxNamespaces is the most tenants that a registry takes on.
	MaxNamespaces = delivery.MaxNamespaces
	// MaxErrorBytes is where error text is cut.
	MaxErrorBytes = delivery.MaxErrorBytes
	// RemovedRetention is how long a REMOVED record is kept.
	RemovedRetention = 10 * time.Minute
)

type (
	// UID tells apart the namespaces that have borne one name.
	UID = delivery.UID
	// Component is a kind of subscriber.
	Component = delivery.Component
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

// Timing has the periods that an operator can set.
type Timing struct {
	RemovalGrace   time.Duration
	RemovalTimeout time.Duration
	RevokeDelay    time.Duration
	AckTimeout     time.Duration
	// BrakeWindow is how long the brake goes on counting what a tenant lost.
	BrakeWindow time.Duration
	// ResyncPeriod of zero turns periodic resync off.
	ResyncPeriod time.Duration
}
