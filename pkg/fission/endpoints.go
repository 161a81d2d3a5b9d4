package fission

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"
)

// What Fission's chart gives the router, the executor and storagesvc.
const (
	// LabelComponent holds the component's name on its pods.
	LabelComponent = "svc"
	// ServicePort is the port of the Services named [Router] and [StorageService].
	ServicePort = "80"
	// MetricsPort is the port of /metrics on each pod.
	MetricsPort = "8080"
	// StorageSelector is how Fission's CLI finds the Service of storagesvc.
	StorageSelector = "application=fission-storage"
)

// The counters that have MetricNamespace as a label.
const (
	// MetricCalls and MetricErrors are the router's. An error is an answer with a status from 400 on.
	MetricCalls  = "fission_function_calls_total"
	MetricErrors = "fission_function_errors_total"
	// MetricColdStarts is the executor's.
	MetricColdStarts = "fission_function_cold_starts_total"

	MetricNamespace = "function_namespace"
)

// StorageKeyField is the field of [KeysSecret] with the tenant's key for storagesvc, in hex.
const StorageKeyField = "storageKey"

// StorageRequest is a request to storagesvc in the name of one tenant.
type StorageRequest struct {
	Tenant string
	// URI is the path and the query, as storagesvc will see them.
	Method, URI string
	Body        []byte
}

// Sign returns the headers that prove the tenant. storagesvc then marks an upload as
// that tenant's, and hides the archives of all others.
func (r StorageRequest) Sign(key []byte, now time.Time) map[string]string {
	mac := hmac.New(sha256.New, key)
	_, _ = fmt.Fprintf(mac, "%s\n%s\n%x\n%d", r.Method, r.URI, sha256.Sum256(r.Body), now.Truncate(time.Minute).Unix())
	return map[string]string{
		"X-Fission-Auth-Namespace": r.Tenant,
		"X-Fission-Auth-Timestamp": strconv.FormatInt(now.Unix(), 10),
		"X-Fission-Auth-Signature": hex.EncodeToString(mac.Sum(nil)),
	}
}
