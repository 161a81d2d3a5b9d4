package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/kube"
	"github.com/fission-nsregistry/nsregistry/pkg/logging"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/leader"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
	"github.com/fission-nsregistry/nsregistry/server"
	"github.com/fission-nsregistry/nsregistry/server/auth"
	"github.com/fission-nsregistry/nsregistry/server/certs"
	"github.com/fission-nsregistry/nsregistry/server/monitor"
	"github.com/fission-nsregistry/nsregistry/server/webhook"
)

func newServeCommand() *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the registry",
		Long: `Run the registry until it is stopped. It provisions each selected namespace and
streams it to Fission's components.

With --leader-elect, one replica does the work and the others forward calls to
it. A leader that has been replaced exits with code 1, to restart as a standby.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := loadReplica(options, cmd.ErrOrStderr())
			if err != nil {
				return usageError(err)
			}
			setGCPercent(startGCPercent)
			return r.run(cmd.Context())
		},
	}
	addFlagGroups(cmd, options.flagGroups())
	return cmd
}

// replica is one run of serve, with its files read.
type replica struct {
	options  serveOptions
	log      *zap.Logger
	config   config.Config
	cluster  *rest.Config
	client   kubernetes.Interface // not fenced: for reviews
	security *server.Security
}

// loadReplica checks every flag and file. It logs nothing, so that a mistake
// gets one message.
func loadReplica(options serveOptions, logTo io.Writer) (*replica, error) {
	err := options.validate()
	if err != nil {
		return nil, err
	}
	r := &replica{options: options}
	if r.log, err = logging.New(options.logging, logTo); err != nil {
		return nil, err
	}
	logging.CaptureLibraries(r.log)
	if r.config, err = config.Load(options.configFile, os.Getenv); err != nil {
		return nil, err
	}
	if err := provision.Check(r.config, options.install); err != nil {
		return nil, err
	}
	var store *certs.Store
	if !options.insecure {
		if store, err = certs.Load(options.tls, r.log); err != nil {
			return nil, err
		}
	}
	if r.cluster, err = kube.LoadConfig(options.kubeconfig); err != nil {
		return nil, err
	}
	if r.client, err = kubernetes.NewForConfig(r.cluster); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	if store != nil {
		r.security = &server.Security{Certs: store, Guard: auth.New(auth.Config{
			Tokens:           r.client.AuthenticationV1().TokenReviews(),
			Access:           r.client.AuthorizationV1().SubjectAccessReviews(),
			Components:       r.config.Components,
			FissionNamespace: options.install.FissionNamespace,
			Log:              r.log,
		})}
	}
	return r, nil
}

func (r *replica) run(ctx context.Context) error {
	grpcListener, err := listenOn(ctx, "--listen", r.options.listen)
	if err != nil {
		return err
	}
	defer grpcListener.Close()
	httpListener, err := listenOn(ctx, "--http-listen", r.options.httpListen)
	if err != nil {
		return err
	}
	defer httpListener.Close()

	var work *leadWork
	throttle := kube.NewThrottle(r.options.election.RenewDeadline/3, r.log)
	// A new leader must not take a cache that has fallen behind for the whole set of tenants.
	election, err := r.newElection(grpcListener.Addr(), throttle, func() { work.watcher.Relist() }, func() error { return work.registry.Stuck() })
	if err != nil {
		return err
	}
	fencedClient, err := kubernetes.NewForConfig(throttle.ForWork(election.Fenced(r.cluster)))
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	metrics := monitor.NewMetrics(election)
	work = newLeadWork(r.options.lead, leadDeps{
		client: fencedClient, config: r.config, install: r.options.install, log: r.log, metrics: metrics.Leader,
	})
	standbyReady := work.registry.StandbyReady()
	ready := func() error {
		if election.Term().Ours {
			return cmp.Or(election.Ready(), work.ready())
		}
		return cmp.Or(election.Ready(), standbyReady())
	}
	grpcServer := server.New(server.Options{
		Registry: work.registryService, Admin: work.adminService,
		Ready: ready, Leadership: election, LeaseDuration: r.options.election.LeaseDuration,
		Security: r.security, Log: r.log, Metrics: metrics.Replica,
	})

	r.log.Info("listening", zap.Stringer("grpc", grpcListener.Addr()), zap.Stringer("http", httpListener.Addr()),
		zap.String("version", buildVersion()), zap.String("apiServer", r.cluster.Host))
	if r.options.insecure {
		r.log.Warn("--insecure: there is no TLS or authentication, so anyone who can connect can act as a component or an operator")
	}

	// The servers stop with the election, which has stopped all writes by then.
	group, ctx := errgroup.WithContext(ctx)
	// A stop drains the gRPC server first, while the leader can still answer.
	drained, endElection := context.WithCancel(context.WithoutCancel(ctx))
	defer endElection()
	context.AfterFunc(ctx, func() {
		grpcServer.Drain()
		endElection()
	})
	go lowerGCPercent(ctx, ready)
	first := election.Term()
	group.Go(func() error { return election.Run(drained, work.run) })
	group.Go(func() error {
		// A list from before the first look at the Lease could miss the last leader's work.
		<-first.Context.Done()
		work.registry.Warm(election.Context())
		return nil
	})
	group.Go(func() error { return grpcServer.Serve(election.Context(), grpcListener) })
	group.Go(func() error {
		return monitor.Serve(election.Context(), httpListener, monitor.Options{
			Metrics: metrics, Stuck: work.registry.Stuck, Ready: grpcServer.Ready, Problem: election.Problem, Pprof: r.options.pprof,
			// Standbys only forward to the leader, and all replicas share one account.
			NoneReadier: func() bool { return election.Term().Ours || apierrors.IsForbidden(election.Problem()) },
		})
	})
	group.Go(func() error { return r.options.webhook.serve(election.Context(), r.options.install, r.security, r.log) })
	if r.options.webhook.listen != "" {
		go webhook.RetryRefused(election.Context(), r.client.AppsV1().ReplicaSets(r.options.install.FissionNamespace), r.log)
	}
	err = group.Wait()
	r.log.Info("stopped", zap.Error(err))
	return err
}

func (r *replica) newElection(listening net.Addr, throttle *kube.Throttle, vacated func(), stuck func() error) (*leader.Election, error) {
	if !r.options.leaderElect {
		return leader.Unopposed(), nil
	}
	client, err := coordinationv1.NewForConfig(throttle.ForLease(r.cluster))
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	install := r.options.install
	host, port := r.options.advertised()
	_, boundPort, _ := net.SplitHostPort(listening.String())
	return leader.New(leader.Config{
		Timings: r.options.election,
		Leases:  client.Leases(install.Namespace),
		Lease: metav1.ObjectMeta{
			Namespace: install.Namespace, Name: install.Name, Annotations: config.Annotations(),
			Labels: map[string]string{config.LabelManagedBy: config.ManagedBy, config.LabelInstance: install.Name},
		},
		Address: net.JoinHostPort(host, cmp.Or(port, boundPort)),
		Vacated: vacated,
		Stuck:   stuck,
		Log:     r.log,
	}), nil
}
