// Package dial connects to the registry, in the same way for components and for
// the command line.
package dial

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// The environment variables that stand in for empty Options.
const (
	EnvAddress    = "NSREGISTRY_ADDRESS"
	EnvCAFile     = "NSREGISTRY_CA_FILE"
	EnvServerName = "NSREGISTRY_SERVER_NAME"
	EnvTokenFile  = "NSREGISTRY_TOKEN_FILE"
	EnvInsecure   = "NSREGISTRY_INSECURE"
)

// Options say where the registry is and how both ends prove who they are.
type Options struct {
	Address    string // host:port
	CAFile     string // empty: the system's roots
	ServerName string // empty: the host of Address
	TokenFile  string // empty: send no token
	Insecure   bool   // no TLS, and so no token
}

// WithEnv fills the empty fields from the environment. An explicit CAFile or
// Insecure wins over the variable for the other.
func (o Options) WithEnv(getenv func(string) string) (Options, error) {
	o.Address = cmp.Or(o.Address, getenv(EnvAddress))
	o.ServerName = cmp.Or(o.ServerName, getenv(EnvServerName))
	o.TokenFile = cmp.Or(o.TokenFile, getenv(EnvTokenFile))
	if o.Insecure || o.CAFile != "" {
		return o, nil
	}
	o.CAFile = getenv(EnvCAFile)
	if value := getenv(EnvInsecure); value != "" {
		var err error
		if o.Insecure, err = strconv.ParseBool(value); err != nil {
			return o, fmt.Errorf("%s is %q: want true or false", EnvInsecure, value)
		}
	}
	return o, nil
}

// Validate reports the mistakes that no retry can mend. It reads no file, since
// a volume may be filled after the process starts.
func (o Options) Validate() error {
	if o.Address == "" {
		return fmt.Errorf("no registry address: set %s to host:port", EnvAddress)
	}
	_, port, err := net.SplitHostPort(o.Address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("registry address %q is not host:port, such as nsregistry.fission.svc:9090", o.Address)
	}
	if o.Insecure && o.CAFile != "" {
		return errors.New("both a CA file and insecure are set: drop one, since insecure turns TLS off")
	}
	return nil
}

// ForPod completes and checks the options of a program that the environment
// configures and that must authenticate.
func ForPod(o Options) (Options, error) {
	o, err := o.WithEnv(os.Getenv)
	if err != nil {
		return o, err
	}
	if err := o.Validate(); err != nil {
		return o, err
	}
	if !o.Insecure && o.TokenFile == "" {
		return o, fmt.Errorf("no token file: set %s to a projected ServiceAccount token, or %s=true if the registry runs with --insecure",
			EnvTokenFile, EnvInsecure)
	}
	return o, nil
}

// New returns a connection that is made on first use and remade when it breaks.
// The extra options are applied last.
func New(o Options, extra ...grpc.DialOption) (*grpc.ClientConn, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	options := []grpc.DialOption{
		grpc.WithKeepaliveParams(keepalive.ClientParameters{
			Time:                10 * time.Second,
			Timeout:             5 * time.Second,
			PermitWithoutStream: true,
		}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 4 * time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
	}
	if inCluster(o.Address) {
		options = append(options, grpc.WithNoProxy())
	}
	if o.ServerName != "" {
		options = append(options, grpc.WithAuthority(o.ServerName))
	}
	if o.Insecure {
		options = append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))
	} else {
		options = append(options, grpc.WithTransportCredentials(newTLS(o.CAFile)))
		if o.TokenFile != "" {
			options = append(options, grpc.WithPerRPCCredentials(tokenFile(o.TokenFile)))
		}
	}
	// Passthrough looks the name up at each dial. gRPC's DNS resolver would add
	// a backoff of its own, of up to two minutes.
	return grpc.NewClient("passthrough:///"+o.Address, append(options, extra...)...)
}

// inCluster reports whether this process runs in a pod or address names a
// Service. HTTPS_PROXY is then meant for traffic that leaves the cluster.
func inCluster(address string) bool {
	host, _, _ := net.SplitHostPort(address) // Validate has checked it.
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" || strings.Contains(host+".", ".svc.")
}
