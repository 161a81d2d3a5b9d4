// Package admin connects a console, or another program in a pod, to the registry's
// AdminService.
package admin

import (
	"fmt"

	"google.golang.org/grpc"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// retryPolicy rides out a failover of the registry. An approval is not repeated: the
// first may have arrived, and the second would then approve a hold that came after it.
const retryPolicy = `{"methodConfig": [{
	"name": [{"service": "nsregistry.v1.AdminService"}],
	"retryPolicy": {
		"retryableStatusCodes": ["UNAVAILABLE"],
		"maxAttempts": 5, "initialBackoff": "0.5s", "backoffMultiplier": 3, "maxBackoff": "5s"
	}
}, {
	"name": [{"service": "nsregistry.v1.AdminService", "method": "ApproveRemovals"}]
}]}`

// Config says where the registry is. The zero value suits a pod that has the
// environment variables named below.
type Config struct {
	// Address is the registry's host:port. Default: $NSREGISTRY_ADDRESS.
	Address string
	// CAFile contains the PEM roots that verify the registry. It is read for each
	// connection. Default: $NSREGISTRY_CA_FILE, or else the system's roots.
	CAFile string
	// ServerName is the name to expect in the registry's certificate.
	// Default: $NSREGISTRY_SERVER_NAME, or else the host of Address.
	ServerName string
	// TokenFile contains a ServiceAccount token with the audience "nsregistry". It is
	// read for each call, so it may rotate. Default: $NSREGISTRY_TOKEN_FILE.
	TokenFile string
	// Insecure uses no TLS and sends no token. Default: $NSREGISTRY_INSECURE.
	Insecure bool
}

// Client calls the AdminService. It is safe for concurrent use; make one and keep it.
type Client struct {
	nsregistryv1.AdminServiceClient
	conn *grpc.ClientConn
}

// New checks the configuration and returns a client, which connects on first use
// and again whenever it must. A call that finds the registry unavailable is tried
// five times, over about ten seconds; ApproveRemovals is tried only once.
// The options are applied after its own.
func New(config Config, options ...grpc.DialOption) (*Client, error) {
	target, err := dial.ForPod(dial.Options(config))
	if err != nil {
		return nil, fmt.Errorf("nsregistry: %w", err)
	}
	conn, err := dial.New(target, append([]grpc.DialOption{grpc.WithDefaultServiceConfig(retryPolicy)}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("nsregistry: %w", err)
	}
	return &Client{AdminServiceClient: nsregistryv1.NewAdminServiceClient(conn), conn: conn}, nil
}

// Close ends the connection and the calls in flight.
func (c *Client) Close() error { return c.conn.Close() }
