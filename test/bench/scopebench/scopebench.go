// Package scopebench measures what following many tenants costs a component: with
// plain informers for each namespace, and with client/scope in both its modes.
package scopebench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/fission-nsregistry/nsregistry/internal/dial"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

// Program is the component that is measured, to be built without the race detector.
const Program = "test/bench/scopebench/subject"

const (
	// Kinds is how many kinds the component has typed informers for.
	Kinds = 16
	// ObjectsPerTenant is how many objects of those kinds each tenant has.
	ObjectsPerTenant = 4

	// idle lets the runtime finish the collection that starting up set off.
	idle = 5 * time.Second
	// syncTimeout allows for 8,000 lists and watches on a slow API server.
	syncTimeout = 10 * time.Minute
)

// Options say what to measure.
type Options struct {
	// Binary is a build of Program.
	Binary  string
	Tenants int
}

// Result is one run of the component in each way, on the same tenants.
type Result struct {
	Tenants                   int
	Plain, Scope, ClusterWide Sample
}

// Sample is the component once it has every object and every watch is open.
type Sample struct {
	// Synced is how long it took from its start to get there.
	Synced time.Duration
	// RSS is in bytes, after five idle seconds and no forced collection.
	RSS        int64
	Goroutines int
	// Watches is how many it has open on the API server.
	Watches int
}

// stats is what the component says of itself.
type stats struct {
	Synced                       bool
	Objects, Watches, Goroutines int
}

// Run measures the three ways in turn. It makes the tenants that c lacks, so
// further runs on the same cluster are quicker.
func Run(ctx context.Context, c *cluster.Cluster, options Options) (Result, error) {
	result := Result{Tenants: options.Tenants}
	tenants, err := makeTenants(ctx, c, options.Tenants)
	if err != nil {
		return result, fmt.Errorf("make tenants: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The real registry would only add its own watches to the API server's load.
	address, err := scripted.Serve(ctx, tenants...)
	if err != nil {
		return result, err
	}

	b := bench{cluster: c, options: options, registry: address}
	if result.Plain, err = b.measure(ctx, "plain", tenantReader, Kinds*options.Tenants); err != nil {
		return result, err
	}
	if result.Scope, err = b.measure(ctx, "scope", tenantReader, Kinds*options.Tenants); err != nil {
		return result, err
	}
	result.ClusterWide, err = b.measure(ctx, "cluster-wide", clusterReader, Kinds)
	return result, err
}

type bench struct {
	cluster  *cluster.Cluster
	options  Options
	registry string
}

func (b bench) measure(ctx context.Context, mode string, account cluster.Account, watches int) (Sample, error) {
	kubeconfig, err := b.cluster.KubeconfigFor(ctx, account)
	if err != nil {
		return Sample{}, err
	}
	address, err := proc.FreeAddress()
	if err != nil {
		return Sample{}, err
	}
	began := time.Now()
	process, err := b.cluster.Group.Start(proc.Command{
		Name: "scopebench-" + mode,
		Path: b.options.Binary,
		Args: []string{"--mode=" + mode, "--kubeconfig=" + kubeconfig, "--listen=" + address},
		Env:  []string{dial.EnvAddress + "=" + b.registry, dial.EnvInsecure + "=true"},
	})
	if err != nil {
		return Sample{}, err
	}
	defer process.Kill()

	var sample Sample
	var now stats
	for !now.Synced || now.Objects < ObjectsPerTenant*b.options.Tenants || now.Watches < watches {
		if !process.Running() || time.Since(began) > syncTimeout {
			return sample, fmt.Errorf("the %s component stopped at %+v:\n%s", mode, now, proc.Tail(process.Log(), 20))
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return sample, err
		}
		now, _ = readStats(ctx, address) // It may not listen yet.
	}
	sample.Synced = time.Since(began)

	if err := sleep(ctx, idle); err != nil {
		return sample, err
	}
	if sample.RSS, err = proc.RSS(process.PID()); err != nil {
		return sample, err
	}
	now, err = readStats(ctx, address)
	sample.Goroutines, sample.Watches = now.Goroutines, now.Watches
	return sample, err
}

func readStats(ctx context.Context, address string) (stats, error) {
	var s stats
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/stats", nil)
	if err != nil {
		return s, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return s, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&s)
	return s, err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
