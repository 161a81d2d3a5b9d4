// Package rules adapts the sidecar's proxy to Fission's unchanged binaries, run in
// their cluster tenancy mode. Each file holds one rule and its reason.
package rules
