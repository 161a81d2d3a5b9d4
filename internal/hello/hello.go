// Package hello holds the rules for a subscriber's Hello, which the client
// checks before it connects and the server checks on receipt.
package hello

import (
	"fmt"
	"regexp"
	"slices"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

const (
	// MaxParts is the most parts that one stream may have.
	MaxParts = 16
	// maxInstanceBytes fits any pod's name.
	maxInstanceBytes = 253
)

var (
	dnsLabel  = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	printable = regexp.MustCompile(`^[!-~]+$`)
)

// Validate reports the first invalid field. Its error is short and safe to print.
// Whether the component is a configured one is for the server to say.
func Validate(h *nsregistryv1.Hello) error {
	if err := checkLabel("hello.component", h.GetComponent()); err != nil {
		return err
	}
	if !ValidInstance(h.GetInstance()) {
		return fmt.Errorf("hello.instance: %.80q is not valid; use 1 to %d printable ASCII characters without spaces, such as the pod's name",
			h.GetInstance(), maxInstanceBytes)
	}
	parts := h.GetParts()
	if len(parts) > MaxParts {
		return fmt.Errorf("hello.parts: %d parts exceed the limit of %d a stream; use at most %[2]d parts", len(parts), MaxParts)
	}
	for i, part := range parts {
		if err := checkLabel("hello.parts", part); err != nil {
			return err
		}
		if slices.Contains(parts[:i], part) {
			return fmt.Errorf("hello.parts: %q is named twice", part)
		}
	}
	return nil
}

// ValidInstance reports whether name can be an instance's.
func ValidInstance(name string) bool {
	return len(name) <= maxInstanceBytes && printable.MatchString(name)
}

func checkLabel(field, value string) error {
	if dnsLabel.MatchString(value) {
		return nil
	}
	return fmt.Errorf("%s: %.80q is not a DNS label, so not a valid name; use 1 to 63 lower-case letters, digits and inner dashes", field, value)
}
