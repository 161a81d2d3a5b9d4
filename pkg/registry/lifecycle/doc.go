// Package lifecycle keeps each tenant's life, from its label to its removal. It is
// one of the service's own parts, not an API for other programs.
//
// Start at state.go, which has every state and every step between them. Sending
// events to subscribers is the job of package delivery: each tenant gives it a
// Target and reads back its Progress.
//
// A Machine takes inputs with the current time and accumulates Effects, which its
// owner drains and carries out. It does no I/O and reads no clock, so equal inputs
// give equal effects. It is not safe for concurrent use.
//
//   - Work is pulled. An effect only names a task; the owner asks what to do when
//     it is about to do it, so no queued order can go stale.
//   - A name has at most one running task of each kind, so provisioning and
//     revoking never overlap.
//   - Only evidence removes: a deletion that was seen, or a live lookup.
package lifecycle
