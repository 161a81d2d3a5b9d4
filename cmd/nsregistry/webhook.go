package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/pflag"
	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/server"
	"github.com/fission-nsregistry/nsregistry/server/webhook"
)

// webhookOptions are the flags of serve for the webhook that injects pods.
type webhookOptions struct {
	listen string
	inject inject.Flags
}

func (o *webhookOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.listen, "webhook-listen", "", "address for the webhook that injects Fission's pods, as the --inject-* flags say (default: none)")
	o.inject.AddTo(flags, "inject-", defaultImage())
}

func (o *webhookOptions) validate(insecure bool) error {
	if o.listen == "" {
		return nil
	}
	if insecure {
		return errors.New("the API server calls a webhook only over TLS: drop either --webhook-listen or --insecure")
	}
	if _, port, err := net.SplitHostPort(o.listen); err != nil || !isPort(port) {
		return fmt.Errorf("--webhook-listen is %q: use host:port or :port, with a port up to 65535", o.listen)
	}
	_, err := o.inject.Settings(config.DefaultInstall())
	return err
}

// serve answers the webhook until ctx ends, if it has an address.
func (o *webhookOptions) serve(ctx context.Context, install config.Install, security *server.Security, log *zap.Logger) error {
	if o.listen == "" {
		return nil
	}
	settings, err := o.inject.Settings(install)
	if err != nil {
		return err
	}
	listener, err := listenOn(ctx, "--webhook-listen", o.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	log.Info("injecting pods", zap.Stringer("webhook", listener.Addr()), zap.String("mode", string(settings.Mode)))
	return webhook.Serve(ctx, listener, security.Certs.TLSConfig(), settings, log)
}
