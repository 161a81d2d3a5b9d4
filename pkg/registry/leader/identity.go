package leader

import (
	"crypto/rand"
	"net"
	"os"
	"strings"
)

// Identity names one run of one replica, as the holder of a Lease:
// "<host name>_<random>@<address>". Replicas of different versions read each
// other's, so the form must not change.
type Identity string

func newIdentity(address string) Identity {
	// The host name only helps people to find the pod.
	host, _ := os.Hostname()
	return Identity(host + "_" + rand.Text() + "@" + address)
}

// Address returns the host and port of the replica, or "" if it names none.
func (i Identity) Address() string {
	_, address, _ := strings.Cut(string(i), "@")
	if _, _, err := net.SplitHostPort(address); err != nil {
		return ""
	}
	return address
}
