// Package fission is what this project knows of Fission: its versions, components,
// rights, kinds, labels, guarded fields and keys. It is data and pure functions.
//
// `make generate` writes the chart's copy of this, so a new version or component of
// Fission is one entry here.
package fission

import (
	"fmt"
	"regexp"
	"strconv"
)

// Version is the minor number of a Fission 1.x, or [Next]. Zero means unknown.
type Version int

// The versions whose rights are known are these two, and those between.
const (
	Oldest Version = 22
	Newest Version = 27
)

// Next is Fission's main branch, as of its commit 920a4df07. It comes after every release.
const Next Version = 100

const nextName = "next"

// The first version that has each feature.
const (
	// InternalAuthSince signs internal calls with a master Secret. It also moved
	// /fission-function/ off the router's public port.
	InternalAuthSince Version = 23
	// OwnWatchNamespaceSince takes an empty namespace in a watch trigger for the trigger's own, and no longer for all.
	OwnWatchNamespaceSince Version = 24
	// LeaderElectionSince lets a component elect a leader.
	LeaderElectionSince Version = 25
	// TenantKeysSince signs each tenant's calls with keys of its own.
	TenantKeysSince Version = 27
	// SidecarSince can learn of a new namespace while it runs, which the sidecar needs.
	SidecarSince Version = 27
	// DestinationsSince lets a Function publish the result of an asynchronous call to a topic.
	DestinationsSince = Next
)

func (v Version) String() string {
	if v == Next {
		return nextName
	}
	return fmt.Sprintf("1.%d", v)
}

// Known reports whether the rights of this version are known.
func (v Version) Known() bool { return Oldest <= v && v <= Newest || v == Next }

var versionPattern = regexp.MustCompile(`^v?1\.(\d{2})(\.|$)`)

// ParseVersion reads a version such as "1.27", "v1.27.0" or "next".
func ParseVersion(text string) (Version, bool) {
	if text == nextName {
		return Next, true
	}
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	minor, _ := strconv.Atoi(match[1]) // It is two digits.
	return Version(minor), true
}
