// Package protocol holds what the tests exchange, as JSON, with their programs in the
// cluster and with test/bench.
package protocol

import "time"

// CallerURL is the Service of the program that calls the functions.
const CallerURL = "http://caller.fission-test.svc"

// Target is a URL to call in a loop.
type Target struct {
	URL string
	// Answer is the body that a call must get, with status 200.
	Answer string
	// Timeout is how long a call may take.
	Timeout time.Duration
}

// Record is all that the caller has seen. Its lists only grow, and all its times
// are from the caller's clock.
type Record struct {
	Now time.Time
	// Answered counts the good calls of each URL.
	Answered    map[string]int
	Failures    []Failure
	Invocations []Invocation
}

// Failure is a call that did not get its target's answer.
type Failure struct {
	URL        string
	Start, End time.Time
	// Status is zero if no response came.
	Status int
	Detail string
}

// Invocation is a function's report that a timer or a watch trigger ran it.
type Invocation struct {
	At     time.Time
	Tenant string
	// Either Timer names the TimeTrigger, or Added names the object that a watch trigger reported as new.
	Timer, Added string
}

// Fault applies to the sidecars' lists and watches in one namespace. The zero value is no fault.
type Fault struct {
	Namespace string
	// Group limits it to one API group, if set.
	Group string
	// Client limits it to the requests whose User-Agent starts with this.
	Client string
	// Delay makes each request wait that long, or until the fault ends.
	Delay time.Duration
	// Refuse answers each request with 403.
	Refuse bool
}
