// Package cli is the admin commands: it asks AdminService, labels Namespaces,
// and prints the answers. It treats all text from a server as unsafe for a terminal.
//
// It is a part of the service, not an API: it may change in any release.
package cli
