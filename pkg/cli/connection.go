package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
)

// defaultRequestTimeout outlasts the election that follows a leader's crash.
const defaultRequestTimeout = 20 * time.Second

// Connection says how to reach the registry: at an address, or else through a kubeconfig.
type Connection struct {
	dial.Options
	Kubeconfig Kubeconfig
	Target     remote.Target
	// Account is whose token to get, if there is no address and no token file.
	Account remote.Account
	// RequestTimeout bounds each call but a watch.
	RequestTimeout time.Duration
}

// AddFlags registers the connection flags, but for the kubeconfig's.
func (c *Connection) AddFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&c.Target.Namespace, "namespace", "n", "", "`namespace` that the registry runs in; else it is looked for")
	flags.StringVar(&c.Target.Name, "name", "", "`name` of the install; else it is looked for")
	flags.StringVar(&c.Address, "address", "", "the registry's `host:port`, instead of going through the kubeconfig ($"+dial.EnvAddress+")")
	flags.StringVar(&c.CAFile, "ca-file", "", "`file` with the CA of the registry's certificate ($"+dial.EnvCAFile+")")
	flags.StringVar(&c.TokenFile, "token-file", "", "`file` with a token for the audience nsregistry ($"+dial.EnvTokenFile+")")
	flags.StringVar(&c.ServerName, "server-name", "", "`name` to expect in the certificate, if not the address's ($"+dial.EnvServerName+")")
	flags.BoolVar(&c.Insecure, "insecure", false, "no TLS and no token, for a registry run with --insecure ($"+dial.EnvInsecure+")")
	flags.DurationVar(&c.RequestTimeout, "request-timeout", defaultRequestTimeout, "how long to wait for each answer")
}

// resolve fills in the environment's values and checks the result.
func (c Connection) resolve(getenv func(string) string) (Connection, error) {
	var err error
	if c.Options, err = c.WithEnv(getenv); err != nil {
		return c, err
	}
	if c.RequestTimeout <= 0 {
		return c, errors.New("--request-timeout must be above zero, such as 30s")
	}
	if err := c.Target.Validate(); err != nil {
		return c, err
	}
	if c.Address == "" {
		return c, nil
	}
	return c, c.Validate()
}

// connect sets a.conn. What the flags leave open comes from the install, if there is no address.
func (a *Admin) connect(ctx context.Context) error {
	options := a.connection.Options
	extra := []grpc.DialOption{grpc.WithUnaryInterceptor(a.awaitLeader)}
	if options.Address == "" {
		if err := a.findInstall(ctx); err != nil {
			return err
		}
		// The address only names the certificate: the dialer picks a pod and its port.
		options.Address = net.JoinHostPort(a.install.ServerName(), "9090")
		extra = append(extra,
			grpc.WithContextDialer(a.attempts.observeDials(a.install.Dialer().Dial)),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
				MinConnectTimeout: a.connection.RequestTimeout / 2,
			}))
	}

	transport := insecure.NewCredentials()
	if !options.Insecure {
		// Both are read now, since gRPC would reduce a refusal or a bad file to a failed call.
		token, err := a.token(ctx)
		if err != nil {
			return err
		}
		roots, err := a.roots(ctx)
		if err != nil {
			return err
		}
		transport = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots})
		if token != nil {
			extra = append(extra, grpc.WithPerRPCCredentials(token))
		}
	}
	options.TokenFile = ""
	conn, err := dial.New(options, append(extra, grpc.WithTransportCredentials(a.attempts.observeHandshakes(transport)))...)
	a.conn = conn
	return err
}

func (a *Admin) findInstall(ctx context.Context) (err error) {
	if a.cluster, err = a.connection.Kubeconfig.Load(); err != nil {
		return &Error{Err: err, Code: ExitUsage, Hint: "to reach a registry without a kubeconfig, pass --address or set " + dial.EnvAddress}
	}
	a.install, err = a.cluster.Find(ctx, a.connection.Target)
	return ExplainCluster(err)
}

func (a *Admin) usesChartAccount() bool { return a.install != nil && a.connection.TokenFile == "" }

func (a *Admin) token(ctx context.Context) (bearer, error) {
	if !a.usesChartAccount() {
		return tokenFile(a.connection.TokenFile)
	}
	tokens := a.install.Tokens(a.connection.Account)
	_, err := tokens.Token(ctx)
	return tokens.Token, ExplainCluster(err)
}

// roots returns nil for the system's roots.
func (a *Admin) roots(ctx context.Context) (*x509.CertPool, error) {
	if a.connection.CAFile != "" {
		return dial.ReadRoots(a.connection.CAFile)
	}
	if a.install == nil {
		return nil, nil
	}
	pem, err := a.install.CA(ctx)
	if err != nil {
		return nil, ExplainCluster(err)
	}
	return dial.ParseRoots(fmt.Sprintf("ca.crt of %s/%s-ca", a.install.FissionNamespace, a.install.Name), pem)
}
