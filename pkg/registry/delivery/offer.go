package delivery

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
)

// MaxLabelBytes keeps any one event or record well under a message's 1 MiB.
const MaxLabelBytes = 256 << 10

// Offer is a namespace as one component is told of it. It is shared and never modified.
type Offer struct {
	Name string
	UID  UID
	// Version is a digest of the other fields.
	Version          string
	Labels           map[string]string
	AccessNamespaces []string
}

func (d *Dispatcher) offer(e *entry, c *component) *Offer {
	if e.offers == nil {
		e.offers = make([]*Offer, len(d.components))
	}
	if e.offers[c.index] == nil {
		e.offers[c.index] = e.offerWith(d.config.AccessNamespaces(e.name, c.Name))
	}
	return e.offers[c.index]
}

// offerWith reuses another component's offer if it can; they seldom differ.
func (e *entry) offerWith(access []string) *Offer {
	for _, other := range e.offers {
		if other != nil && slices.Equal(other.AccessNamespaces, access) {
			return other
		}
	}
	offer := &Offer{Name: e.name, UID: e.target.UID, AccessNamespaces: access}
	if !Oversized(e.target.Labels) {
		offer.Labels = e.target.Labels
	}
	offer.Version = offer.digest()
	return offer
}

func (e *entry) withoutVersion(offer *Offer) *Offer {
	if offer.UID == e.target.UID {
		return e.bare
	}
	return &Offer{Name: e.name, UID: offer.UID}
}

// digest must not change between releases, or an upgrade would resync every tenant.
func (o *Offer) digest() string {
	fields := []string{o.Name, string(o.UID), strconv.Itoa(len(o.Labels))}
	for _, key := range slices.Sorted(maps.Keys(o.Labels)) {
		fields = append(fields, key, o.Labels[key])
	}
	var encoded []byte
	for _, field := range append(fields, o.AccessNamespaces...) {
		encoded = append(append(encoded, field...), 0)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}

// Oversized reports whether labels must be left out of a message. One that was
// refused for its size would end the stream for every tenant.
func Oversized(labels map[string]string) bool {
	const framing = 8
	size := 0
	for key, value := range labels {
		size += len(key) + len(value) + framing
	}
	return size > MaxLabelBytes
}
