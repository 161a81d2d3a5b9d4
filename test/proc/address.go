package proc

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// reservations keeps the sockets of FreeAddress from the garbage collector.
var reservations struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreeAddress returns a loopback host:port that stays free while a server on it
// restarts. The port is below those that the kernel gives to outgoing
// connections, and its UDP twin is held to keep other test processes off it.
func FreeAddress() (string, error) {
	for range 1000 {
		address := net.JoinHostPort("127.0.0.1", strconv.Itoa(12000+rand.IntN(20000)))
		twin, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", address)
		if err != nil {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err != nil {
			_ = twin.Close()
			continue
		}
		reservations.Lock()
		reservations.sockets = append(reservations.sockets, twin)
		reservations.Unlock()
		return address, listener.Close()
	}
	return "", errors.New("found no free loopback port")
}
