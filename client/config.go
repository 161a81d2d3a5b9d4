package client

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
)

const (
	defaultConcurrency = 64               // well above the retries that the registry keeps in flight
	defaultTimeout     = 20 * time.Second // below the registry's default ack timeout
	maxParts           = 16
)

var (
	dnsLabel     = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	instanceName = regexp.MustCompile(`^[!-~]{1,253}$`)
)

// Config configures a [Client]. In a pod that has the environment variables
// named below, only Component is needed.
type Config struct {
	// Component is one of the registry's configured components, such as "router".
	Component string
	// Instance tells replicas apart. Default: the host name and a random suffix.
	Instance string

	// Address is the registry's host:port. Default: $NSREGISTRY_ADDRESS.
	Address string
	// CAFile holds the PEM roots that verify the registry. It is read for each
	// connection. Default: $NSREGISTRY_CA_FILE, or else the system's roots.
	CAFile string
	// ServerName is the name to expect in the registry's certificate.
	// Default: $NSREGISTRY_SERVER_NAME, or else the host of Address.
	ServerName string
	// TokenFile holds a ServiceAccount token with the audience "nsregistry". It
	// is read for each stream. Default: $NSREGISTRY_TOKEN_FILE.
	TokenFile string
	// Insecure uses no TLS and sends no token. Default: $NSREGISTRY_INSECURE.
	Insecure bool

	// Concurrency bounds the calls running at once for each part. Default: 64.
	Concurrency int
	// Timeout is each call's deadline. Keep it below the registry's
	// --ack-timeout. Default: 20 seconds.
	Timeout time.Duration
	// Logger gets connection changes and failed calls. Default: [slog.Default].
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Concurrency = cmp.Or(c.Concurrency, defaultConcurrency)
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c.Instance == "" {
		host, err := os.Hostname()
		if err != nil || !instanceName.MatchString(host) {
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
	case !dnsLabel.MatchString(c.Component):
		return fmt.Errorf("component %q is not a DNS label: use up to 63 lower-case letters, digits and dashes", c.Component)
	case !instanceName.MatchString(c.Instance):
		return fmt.Errorf("instance %q must be 1 to 253 printable ASCII characters without spaces", c.Instance)
	case c.Concurrency < 0:
		return fmt.Errorf("concurrency is %d: want a positive number, or 0 for the default", c.Concurrency)
	case c.Timeout < 0:
		return fmt.Errorf("timeout is %s: want a positive duration, or 0 for the default", c.Timeout)
	}
	return nil
}

func (c Config) dialOptions() (dial.Options, error) {
	options, err := dial.Options{
		Address:    c.Address,
		CAFile:     c.CAFile,
		ServerName: c.ServerName,
		TokenFile:  c.TokenFile,
		Insecure:   c.Insecure,
	}.WithEnv(os.Getenv)
	if err != nil {
		return options, err
	}
	if err := options.Validate(); err != nil {
		return options, err
	}
	if !options.Insecure && options.TokenFile == "" {
		return options, fmt.Errorf("no token file: set %s to a projected ServiceAccount token, or %s=true if the registry runs with --insecure",
			dial.EnvTokenFile, dial.EnvInsecure)
	}
	return options, nil
}
