package client

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/internal/hello"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// defaultTimeout is below the registry's default ack timeout.
const defaultTimeout = 20 * time.Second

// Config configures a [Client]. In a pod that has the environment variables
// named below, only Component is needed.
type Config struct {
	// Component is one of the registry's configured components, such as "router".
	Component string
	// Instance tells replicas apart. Default: the host name and a random suffix.
	Instance string

	// Address is the registry's host:port. Default: $NSREGISTRY_ADDRESS.
	Address string
	// CAFile contains the PEM roots that verify the registry. It is read for each
	// connection. Default: $NSREGISTRY_CA_FILE, or else the system's roots.
	CAFile string
	// ServerName is the name to expect in the registry's certificate.
	// Default: $NSREGISTRY_SERVER_NAME, or else the host of Address.
	ServerName string
	// TokenFile contains a ServiceAccount token with the audience "nsregistry". It
	// is read for each stream. Default: $NSREGISTRY_TOKEN_FILE.
	TokenFile string
	// Insecure uses no TLS and sends no token. Default: $NSREGISTRY_INSECURE.
	Insecure bool

	// Concurrency is a strict bound on the calls running at once for each part.
	// If all have run for a second while another tenant waits, up to half are
	// cancelled, and repeated later with no failure.
	// Default: 64, and more while calls take over a second, so that tenants
	// whose calls hang cannot delay the others.
	Concurrency int
	// Timeout is each call's deadline. Keep it below the registry's
	// --ack-timeout. Default: 20 seconds.
	Timeout time.Duration
	// Logger gets connection changes and failed calls. Default: [slog.Default].
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Instance == "" {
		host, err := os.Hostname()
		if err != nil || !hello.ValidInstance(host) {
			host = c.Component
		}
		c.Instance = fmt.Sprintf("%.240s-%s", host, strings.ToLower(rand.Text()[:6]))
	}
	return c
}

func (c Config) validate() error {
	switch {
	case c.Component == "":
		return errors.New(`no component: set Config.Component to a name that the registry knows, such as "router"`)
	case c.Concurrency < 0:
		return fmt.Errorf("concurrency is %d: want a positive number, or 0 for the default", c.Concurrency)
	case c.Timeout < 0:
		return fmt.Errorf("timeout is %s: want a positive duration, or 0 for the default", c.Timeout)
	}
	return hello.Validate(&nsregistryv1.Hello{Component: c.Component, Instance: c.Instance})
}

func (c Config) dialOptions() (dial.Options, error) {
	return dial.ForPod(dial.Options{
		Address:    c.Address,
		CAFile:     c.CAFile,
		ServerName: c.ServerName,
		TokenFile:  c.TokenFile,
		Insecure:   c.Insecure,
	})
}
