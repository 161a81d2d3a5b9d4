// Package lifecycle is the registry's state machine. It is one of the service's
// own parts, not an API for other programs.
//
// A Machine takes inputs with the current time and accumulates Effects, which
// its owner drains and carries out. It does no I/O, starts no goroutine and
// reads no clock, so equal inputs give equal effects. It is not safe for
// concurrent use.
//
// Work is pulled, not pushed. An effect says only that a task or a stream needs
// attention; the owner asks what to do (BeginObjects, BeginLookup,
// BeginCondition, Next) when it is about to do it. No queued order can go stale.
//
// These rules keep its promises:
//
//   - Only evidence removes. REMOVE follows a deletion that was seen, or a live
//     lookup. Objects are deleted only after a live lookup. When the machine
//     cannot tell, it neither offers a namespace nor takes it away.
//   - A component is offered a namespace only while its own access exists.
//   - One name has at most one running task of each kind, so provisioning and
//     revoking never overlap, and at most one event in flight per stream and part.
//   - Each input ends by settling the tenants it touched. Settling reads tallies,
//     so an ack costs the same however many tenants and streams there are.
package lifecycle
