package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
)

// defaultRequestTimeout outlasts the election that follows a leader's crash.
const defaultRequestTimeout = 20 * time.Second

// maxCredentialBytes is far above any token or CA bundle.
const maxCredentialBytes = 4 << 20

// Connection says how to reach the registry.
type Connection struct {
	dial.Options
	// RequestTimeout bounds each call but a watch.
	RequestTimeout time.Duration
}

// AddFlags registers the connection flags.
func (c *Connection) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Address, "address", "", "the registry's `host:port` ($"+dial.EnvAddress+")")
	flags.StringVar(&c.CAFile, "ca-file", "", "`file` with the CA of the registry's certificate; else the system's ($"+dial.EnvCAFile+")")
	flags.StringVar(&c.TokenFile, "token-file", "", "`file` with a token for the audience nsregistry ($"+dial.EnvTokenFile+")")
	flags.StringVar(&c.ServerName, "server-name", "", "`name` to expect in the certificate, if not the address's ($"+dial.EnvServerName+")")
	flags.BoolVar(&c.Insecure, "insecure", false, "no TLS and no token, for a registry run with --insecure ($"+dial.EnvInsecure+")")
	flags.DurationVar(&c.RequestTimeout, "request-timeout", defaultRequestTimeout, "how long to wait for each answer")
}

// resolve fills in the environment's values and checks the result.
func (c Connection) resolve(getenv func(string) string) (Connection, error) {
	var err error
	if c.Options, err = c.WithEnv(getenv); err != nil {
		return c, Usage(err)
	}
	if c.Address == "" {
		return c, &Error{
			Err:  fmt.Errorf("no registry address: pass --address or set %s", dial.EnvAddress),
			Code: ExitUsage,
			Hint: "from outside the cluster, use --address localhost:9090 after\n" + portForwardCommand,
		}
	}
	if c.RequestTimeout <= 0 {
		return c, Usage(errors.New("--request-timeout must be above zero, such as 30s"))
	}
	return c, Usage(c.Validate())
}

// credentialOptions reads both files now, so that a bad one is reported as such
// and not as a failed call. A regular file is left to dial, which rereads it
// as it rotates; a pipe, as from the shell's <(...), gives its content only once.
func (c Connection) credentialOptions() (dial.Options, []grpc.DialOption, error) {
	options := c.Options
	var extra []grpc.DialOption
	if c.Insecure {
		return options, nil, nil
	}
	if c.CAFile != "" {
		pem, regular, err := readCredential(c.CAFile)
		if err != nil {
			return options, nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return options, nil, fmt.Errorf("the CA file %s holds no PEM certificate", c.CAFile)
		}
		if !regular {
			extra = append(extra, grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots})))
		}
	}
	if c.TokenFile != "" {
		content, regular, err := readCredential(c.TokenFile)
		if err != nil {
			return options, nil, fmt.Errorf("cannot read the token file: %w", err)
		}
		token := strings.TrimSpace(string(content))
		if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return options, nil, fmt.Errorf("the token file %s does not hold one token", c.TokenFile)
		}
		if !regular {
			options.TokenFile = ""
			extra = append(extra, grpc.WithPerRPCCredentials(bearer(token)))
		}
	}
	return options, extra, nil
}

func readCredential(path string) (content []byte, regular bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, false, err
	}
	content, err = io.ReadAll(io.LimitReader(file, maxCredentialBytes))
	return content, info.Mode().IsRegular(), err
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }
