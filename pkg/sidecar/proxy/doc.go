// Package proxy serves the Kubernetes API on loopback to a program that cannot
// link the client. Its lists and watches of all namespaces are answered as
// client/scope answers them, and every other request is passed on unchanged.
//
// The proxy subscribes to the registry only while the program has such a request
// open, so one beside a dead program is no replica. It knows nothing of Fission:
// an [Adapter] adds what a particular program needs.
package proxy

const (
	// DefaultListen is a port that none of Fission's components uses.
	DefaultListen = "127.0.0.1:8643"
	// EnvPodName is the variable that names the instance.
	EnvPodName = "POD_NAME"
)
