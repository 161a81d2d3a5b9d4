// Package limit bounds concurrent work without letting work that hangs block the rest.
//
// A fixed bound is used up by as many hanging calls as it has slots. Here each
// call that has run for [SlowAfter] raises the bound until it ends, so the bound
// multiplies every second while everything hangs: a call behind 1,000 hanging
// ones starts within about three seconds, and behind 50,000 within six.
package limit

import "time"

// SlowAfter is when a running call counts as slow.
const SlowAfter = time.Second

// Bound returns how many calls may run at once, given the usual bound and the
// number of running calls that are slow.
func Bound(usual, slow int) int {
	const slotsPerSlowCall = 4
	return usual + slotsPerSlowCall*slow
}
