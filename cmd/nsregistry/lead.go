package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/report"
	"github.com/fission-nsregistry/nsregistry/pkg/sidecar/inject"
	"github.com/fission-nsregistry/nsregistry/server/service"
)

// The values of --removal-strategy.
const (
	dispatchRemove = "dispatch-remove"
	trackOnly      = "track-only"
)

// leadOptions are the flags of the state machine.
type leadOptions struct {
	timing         lifecycle.Timing
	strategy       string
	storageAccount string
}

func (o *leadOptions) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.timing.RemovalGrace, "removal-grace", 30*time.Second, "how long a namespace stays served after its label is dropped")
	flags.DurationVar(&o.timing.RemovalTimeout, "removal-timeout", 5*time.Minute, "how long to wait for components to let go of a namespace")
	flags.DurationVar(&o.timing.RevokeDelay, "revoke-delay", 30*time.Second, "how long access stays after components have let go")
	flags.DurationVar(&o.timing.AckTimeout, "ack-timeout", 30*time.Second, "how long a subscriber may leave every event unanswered")
	flags.DurationVar(&o.timing.BrakeWindow, "brake-window", 5*time.Minute, "how long the brake counts a tenant that lost something; 0 for only while that is pending")
	flags.DurationVar(&o.timing.ResyncPeriod, "resync-period", 30*time.Minute, "how often each namespace is resynced; 0 for never")
	flags.StringVar(&o.storageAccount, "storagesvc-account", fission.Account(fission.StorageService), "ServiceAccount of Fission's storagesvc, whose pods are checked for the sidecar")
	flags.StringVar(&o.strategy, "removal-strategy", dispatchRemove,
		"what a dropped label does: "+dispatchRemove+", or "+trackOnly+" to hold each removal for approval")
}

func (o *leadOptions) validate() error {
	for _, flag := range []struct {
		name         string
		value, least time.Duration
	}{
		{"--removal-grace", o.timing.RemovalGrace, 0},
		{"--removal-timeout", o.timing.RemovalTimeout, time.Millisecond},
		{"--revoke-delay", o.timing.RevokeDelay, 0},
		{"--ack-timeout", o.timing.AckTimeout, time.Millisecond},
		{"--brake-window", o.timing.BrakeWindow, 0},
		{"--resync-period", o.timing.ResyncPeriod, 0},
	} {
		if flag.value < flag.least {
			return fmt.Errorf("%s: %s is too short; give at least %s", flag.name, flag.value, flag.least)
		}
	}
	if o.strategy != dispatchRemove && o.strategy != trackOnly {
		return fmt.Errorf("--removal-strategy: %q is not a strategy; use %s or %s", o.strategy, dispatchRemove, trackOnly)
	}
	return nil
}

func (o *leadOptions) machineConfig(cfg config.Config) lifecycle.Config {
	machine := lifecycle.Config{
		Static:           cfg.Static,
		AccessNamespaces: cfg.AccessNamespaces,
		Timing:           o.timing,
		TrackOnly:        o.strategy == trackOnly,
		Capacity:         lifecycle.MaxNamespaces,
		Seed:             rand.Uint64(),
	}
	for _, c := range cfg.Components {
		machine.Components = append(machine.Components, lifecycle.Component{Name: c.Name, Required: c.Required, Stage: c.Stage})
	}
	return machine
}

type leadDeps struct {
	client  kubernetes.Interface
	config  config.Config
	install config.Install
	log     *zap.Logger
	metrics prometheus.Registerer
}

// leadWork is what only the leader does.
type leadWork struct {
	deps            leadDeps
	storage         report.StorageService
	watcher         *discovery.Watcher
	registry        *registry.Registry
	registryService *service.Registry
	adminService    *service.Admin
}

func newLeadWork(options leadOptions, deps leadDeps) *leadWork {
	machine := options.machineConfig(deps.config)
	watcher := discovery.NewWatcher(deps.client.CoreV1(), discovery.NewRules(deps.config, deps.install), deps.log)
	r := registry.New(machine, registry.Parts{
		Watcher:      watcher,
		Provisioner:  provision.New(deps.client, deps.config, deps.install, deps.log),
		Conditions:   report.NewConditions(deps.client, deps.install),
		Metrics:      report.NewMetrics(deps.metrics, machine.Components),
		QueueMetrics: report.NewQueueMetrics(deps.metrics),
		Log:          deps.log,
	})
	deps.metrics.MustRegister(report.NewSummaryCollector(r.Summary))
	storage := report.StorageService{
		Client: deps.client, Namespace: deps.install.FissionNamespace, Account: options.storageAccount,
		DeletesArchives: inject.DeletesArchives, Log: deps.log, Metrics: deps.metrics,
	}
	return &leadWork{
		deps: deps, storage: storage, watcher: watcher, registry: r,
		registryService: service.NewRegistry(r), adminService: newAdminService(r, options, deps),
	}
}

// run returns once ctx has ended and all writing has stopped.
func (w *leadWork) run(ctx context.Context) {
	events := report.StartEvents(ctx, w.deps.client, w.deps.install)
	go w.storage.Watch(ctx, events)
	w.registry.Run(ctx, events)
}

func (w *leadWork) ready() error { return w.registry.Ready() }
