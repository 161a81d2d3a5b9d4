package protocol

import "time"

// The sizes of the benchmarks: so many tenants, of which so many have a function.
const (
	BurstTenants   = 200
	BurstFunctions = 10
	ManyTenants    = 2000
	ManyFunctions  = 20
)

// Tenancy is what BenchmarkTenancy measured of one way to give Fission its tenants.
type Tenancy struct {
	// FirstAnswer is from one tenant's label until its function answers.
	FirstAnswer time.Duration
	// AllReady and LastAnswer are from the first label of the burst.
	AllReady, LastAnswer time.Duration
	// SpareWrites are the burst's writes to accounts, roles, bindings, Secrets and policies that made no object.
	SpareWrites float64
	// PSS is in bytes, of Fission's components, the registry with its sidecars, and the API server.
	PSS int64
	// Watches and IdleRequests count all that the API server has, the latter over a minute.
	Watches, IdleRequests float64
	// WatchesOfEmpty and IdleRequestsOfEmpty are for each tenant with no object.
	WatchesOfEmpty, IdleRequestsOfEmpty float64
}

// Many is what BenchmarkManyTenants measured.
type Many struct {
	// AllReady is from the first label of the tenants without functions.
	AllReady time.Duration
	// WarmCalls and WarmCallsAmongMany were timed before and after those.
	WarmCalls, WarmCallsAmongMany []time.Duration
}
