package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/logging"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
	"github.com/fission-nsregistry/nsregistry/server/certs"
)

type serveOptions struct {
	kubeconfig, configFile string
	listen, httpListen     string
	tls                    certs.Files
	insecure               bool
	leaderElect            bool
	election               leader.Timings
	advertiseAddress       string
	pprof                  bool

	install config.Install
	lead    leadOptions
	logging logging.Options
	webhook webhookOptions
}

// flagGroups puts what most users need first.
func (o *serveOptions) flagGroups() []flagGroup {
	return []flagGroup{
		newFlagGroup("Basic", o.addBasicFlags),
		newFlagGroup("Install", o.install.AddFlags),
		newFlagGroup("Tenant", o.lead.addFlags),
		newFlagGroup("Injection", o.webhook.addFlags),
		newFlagGroup("Serving", o.addServingFlags),
		newFlagGroup("Leader election", o.addElectionFlags),
		newFlagGroup("Logging", o.logging.AddFlags),
	}
}

func (o *serveOptions) addBasicFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig file (default: KUBECONFIG, ~/.kube/config, then the pod's account)")
	flags.StringVar(&o.configFile, "config", "", "config file with the selector, components and profiles")
	flags.StringVar(&o.tls.Cert, "tls-cert-file", "", "server certificate in PEM, read again when it changes")
	flags.StringVar(&o.tls.Key, "tls-key-file", "", "key of --tls-cert-file")
	flags.BoolVar(&o.insecure, "insecure", false, "serve anyone, without TLS or authentication")
}

func (o *serveOptions) addServingFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "listen", ":9090", "address for gRPC")
	flags.StringVar(&o.httpListen, "http-listen", ":8080", "address for /metrics, /healthz and /readyz")
	flags.BoolVar(&o.pprof, "pprof", false, "serve /debug/pprof/ on --http-listen, to anyone")
}

func (o *serveOptions) addElectionFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.leaderElect, "leader-elect", false, "share the work with other replicas through a Lease")
	flags.DurationVar(&o.election.LeaseDuration, "leader-elect-lease-duration", 8*time.Second, "how long a standby waits for a leader that has stopped renewing")
	flags.DurationVar(&o.election.RenewDeadline, "leader-elect-renew-deadline", 6*time.Second, "how long the leader acts without renewing")
	flags.DurationVar(&o.election.RetryPeriod, "leader-elect-retry-period", time.Second, "how often the leader renews")
	flags.StringVar(&o.advertiseAddress, "advertise-address", "", "host, or host:port, at which other replicas reach this one (default: from --listen)")
	flags.StringVar(&o.tls.CA, "tls-ca-file", "", "CA by which a standby verifies the leader")
}

// validate names the first flag that cannot work.
func (o *serveOptions) validate() error {
	for _, check := range []func() error{o.install.Validate, o.lead.validate, o.validateTLS, o.validateAddresses, o.validateElection} {
		if err := check(); err != nil {
			return err
		}
	}
	return o.webhook.validate(o.insecure)
}

func (o *serveOptions) validateTLS() error {
	switch {
	case o.insecure && o.tls != certs.Files{}:
		return errors.New("--insecure turns TLS off: pass either it or the --tls-* flags")
	case o.insecure:
		return nil
	case o.tls.Cert == "" && o.tls.Key == "":
		return errors.New("pass --tls-cert-file and --tls-key-file, or --insecure to serve without TLS or authentication")
	case o.tls.Cert == "" || o.tls.Key == "":
		return errors.New("--tls-cert-file and --tls-key-file go together: pass both")
	case o.leaderElect && o.tls.CA == "":
		return errors.New("--leader-elect needs --tls-ca-file, by which a standby verifies the leader")
	}
	return nil
}

func (o *serveOptions) validateAddresses() error {
	for _, flag := range []struct{ name, value string }{{"--listen", o.listen}, {"--http-listen", o.httpListen}} {
		if _, port, err := net.SplitHostPort(flag.value); err != nil || !isPort(port) {
			return fmt.Errorf("%s is %q: use host:port or :port, with a port up to 65535", flag.name, flag.value)
		}
	}
	if !o.leaderElect {
		return nil
	}
	host, port := o.advertised()
	ip, notIP := netip.ParseAddr(host)
	switch {
	case o.advertiseAddress == "" && (host == "" || ip.IsUnspecified()):
		return errors.New("--leader-elect needs --advertise-address, such as the pod's IP, for other replicas to reach this one")
	case ip.IsUnspecified(),
		notIP != nil && len(validation.IsDNS1123Subdomain(strings.ToLower(host))) > 0,
		port != "" && (!isPort(port) || port == "0"):
		return fmt.Errorf("--advertise-address is %q: use a host or host:port that other replicas can reach", o.advertiseAddress)
	}
	return nil
}

func (o *serveOptions) validateElection() error {
	switch lease, deadline, period := o.election.LeaseDuration, o.election.RenewDeadline, o.election.RetryPeriod; {
	case lease < time.Second || lease > 24*time.Hour || lease%time.Second != 0:
		return fmt.Errorf("--leader-elect-lease-duration is %s: use whole seconds, from 1s to 24h", lease)
	case period < 10*time.Millisecond:
		return fmt.Errorf("--leader-elect-retry-period is %s: give at least 10ms", period)
	case deadline >= lease:
		return fmt.Errorf("--leader-elect-renew-deadline is %s: keep it below --leader-elect-lease-duration (%s), or two replicas could act at once", deadline, lease)
	case deadline < 2*period:
		return fmt.Errorf("--leader-elect-renew-deadline is %s: give at least twice --leader-elect-retry-period (%s), so that a renewal has time to finish", deadline, period)
	}
	return nil
}

// advertised returns where other replicas reach this one. An empty port means
// the one that it listens on.
func (o *serveOptions) advertised() (host, port string) {
	if o.advertiseAddress == "" {
		host, _, _ = net.SplitHostPort(o.listen)
		return host, ""
	}
	if host, port, err := net.SplitHostPort(o.advertiseAddress); err == nil {
		return host, port
	}
	return strings.Trim(o.advertiseAddress, "[]"), ""
}

func isPort(s string) bool {
	_, err := strconv.ParseUint(s, 10, 16)
	return err == nil
}

func listenOn(ctx context.Context, flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s %s: %w", flag, address, err)
	}
	return listener, nil
}
