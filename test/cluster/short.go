package cluster

import "testing"

// SkipIfShort leaves a slow test to `make test-all`, so that `make test` answers in minutes.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow: make test-all runs it")
	}
}
