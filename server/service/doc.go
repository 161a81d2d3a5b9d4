// Package service implements the RPCs of nsregistry.v1 on a running registry:
// it checks requests, enforces the limits, and translates. Authentication and
// forwarding come before it. It is one of the service's own parts, not an API
// for other programs.
package service
