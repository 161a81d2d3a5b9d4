package lifecycle

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
)

// Offer is a namespace as one component is told of it. It is shared and never modified.
type Offer struct {
	Name string
	UID  UID
	// Version is a digest of the other fields.
	Version          string
	Labels           map[string]string
	AccessNamespaces []string
}

func (m *Machine) offer(t *tenant, c *component) *Offer {
	if t.offers == nil {
		t.offers = make([]*Offer, len(m.components))
	}
	if t.offers[c.index] == nil {
		t.offers[c.index] = t.offerWith(m.config.AccessNamespaces(t.name, c.Name))
	}
	return t.offers[c.index]
}

// offerWith reuses another component's offer if it can; they seldom differ.
func (t *tenant) offerWith(access []string) *Offer {
	for _, other := range t.offers {
		if other != nil && slices.Equal(other.AccessNamespaces, access) {
			return other
		}
	}
	offer := &Offer{Name: t.name, UID: t.uid, Labels: sendable(t.labels), AccessNamespaces: access}
	offer.Version = offer.digest()
	return offer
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

// sendable leaves out labels so large that their message would be refused,
// which would end the stream for every tenant.
func sendable(labels map[string]string) map[string]string {
	if oversized(labels) {
		return nil
	}
	return labels
}

func oversized(labels map[string]string) bool {
	const framing = 8
	size := 0
	for key, value := range labels {
		size += len(key) + len(value) + framing
	}
	return size > maxLabelBytes
}
