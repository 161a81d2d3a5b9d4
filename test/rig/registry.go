package rig

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// Registry is one replica of `nsregistry serve`, with the arguments, variables
// and config file of the chart's Deployment, under the chart's account. Its
// fields apply from the next Start.
type Registry struct {
	Server
	// Address is its gRPC address, the same for every run.
	Address string
	// Binary defaults to a build of this checkout.
	Binary     string
	Kubeconfig string
	// Flags and Env come after the chart's, and so override them.
	Flags, Env []string
	// MemoryCap, if set, is the most MiB that the process may allocate; past it,
	// it dies. It runs without the race detector, which needs far more.
	MemoryCap int
}

// Serve starts a registry and waits until it is ready.
func (in *Install) Serve(flags ...string) *Registry {
	in.t.Helper()
	r := in.NewRegistry(flags...)
	r.Start()
	r.AwaitReady()
	return r
}

// NewRegistry returns a registry that has yet to be started. An install's first
// listens on in.Address; further ones are replicas with addresses of their own.
func (in *Install) NewRegistry(flags ...string) *Registry {
	in.t.Helper()
	r := &Registry{Address: in.Address, Kubeconfig: in.Kubeconfig, Flags: flags}
	if in.registries++; in.registries > 1 {
		var err error
		r.Address, err = proc.FreeAddress()
		Must(in.t, err)
	}
	name := fmt.Sprintf("%s-registry-%d", in.Name, in.registries)
	r.init(in, func() proc.Command {
		command := proc.Command{Name: name, Path: r.Binary, Args: r.args(), Env: append(in.Env(), r.Env...)}
		if r.MemoryCap > 0 {
			// Each thread's stack counts, so they are kept small.
			script := fmt.Sprintf(`ulimit -s 1024 && ulimit -d %d && exec "$0" "$@"`, r.MemoryCap<<10)
			command.Path, command.Args = "/bin/sh", append([]string{"-c", script, PlainBinary(in.t, RegistryProgram)}, command.Args...)
		} else if r.Binary == "" {
			command.Path = Binary(in.t, RegistryProgram)
		}
		return command
	})
	return r
}

// args does what a kubelet would: it puts files and addresses in place.
func (r *Registry) args() []string {
	in := r.in
	local := map[string]string{
		"--config": in.ConfigFile, "--listen": r.Address, "--http-listen": r.HTTPAddress,
		"--tls-cert-file": in.CertFile, "--tls-key-file": in.KeyFile, "--tls-ca-file": in.CAFile,
	}
	args := []string{}
	for _, arg := range in.container.Args {
		flag, _, _ := strings.Cut(arg, "=")
		switch {
		case !in.options.TLS && strings.HasPrefix(flag, "--tls-"):
		case !in.options.LeaderElect && (flag == "--leader-elect" || flag == "--advertise-address"):
		case local[flag] != "":
			args = append(args, flag+"="+local[flag])
		default:
			args = append(args, strings.ReplaceAll(arg, "$(POD_IP)", "127.0.0.1"))
		}
	}
	if !in.options.TLS {
		args = append(args, "--insecure")
	}
	return slices.Concat(args, []string{"--kubeconfig=" + r.Kubeconfig}, r.Flags)
}

// Metrics holds samples by series, written as /metrics writes them.
type Metrics map[string]float64

// Sum adds the series of a metric that have all the given labels, each written
// like `phase="active"`.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for series, value := range m {
		metric, has, _ := strings.Cut(series, "{")
		if metric == name && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(has, label) }) {
			sum += value
		}
	}
	return sum
}

// Scrape reads /metrics.
func (r *Registry) Scrape() (Metrics, error) {
	page, err := r.Get("/metrics")
	if err != nil {
		return nil, err
	}
	return ParseMetrics(page)
}

// APIServerMetrics reads the API server's own.
func APIServerMetrics(t T, c *cluster.Cluster) Metrics {
	t.Helper()
	page, err := c.Client.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	Must(t, err)
	metrics, err := ParseMetrics(string(page))
	Must(t, err)
	return metrics
}

// ParseMetrics reads a page in Prometheus's text format.
func ParseMetrics(page string) (metrics Metrics, err error) {
	metrics = Metrics{}
	for line := range strings.Lines(page) {
		if space := strings.LastIndexByte(line, ' '); space > 0 && line[0] != '#' {
			if metrics[line[:space]], err = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64); err != nil {
				return nil, err
			}
		}
	}
	return metrics, nil
}

// Metric scrapes and sums.
func (r *Registry) Metric(name string, labels ...string) float64 {
	r.in.t.Helper()
	metrics, err := r.Scrape()
	Must(r.in.t, err)
	return metrics.Sum(name, labels...)
}

// AwaitLeader waits until one of the replicas leads, and returns it. Leave out
// any that is paused.
func (in *Install) AwaitLeader(replicas ...*Registry) *Registry {
	in.t.Helper()
	var leaders []*Registry
	in.Await("a leader", func() error {
		leaders = slices.DeleteFunc(slices.Clone(replicas), func(r *Registry) bool {
			metrics, err := r.Scrape()
			return err != nil || metrics.Sum("nsregistry_leader") != 1
		})
		if len(leaders) != 1 {
			return fmt.Errorf("%d replicas say that they lead", len(leaders))
		}
		return nil
	})
	return leaders[0]
}
