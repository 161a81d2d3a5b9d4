// Package plan says what the registry would do if it started now with a given
// config. It decides nothing itself: it asks the state machine about tenants and
// the provisioner about objects, and writes nothing.
//
// It is one of the service's own parts, not an API for other programs.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/discovery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/provision"
)

const syncPoll = 20 * time.Millisecond

// Settings are those that serve would run with.
type Settings struct {
	Config  config.Config
	Install config.Install
	Machine lifecycle.Config
}

// Plan is also the document that --output prints.
type Plan struct {
	Selector string   `json:"selector"`
	Static   []string `json:"static"`
	// Tenants is sorted, and leaves out the unchanged.
	Tenants   []Tenant `json:"tenants"`
	Unchanged int      `json:"unchanged"`
	// Warnings name what would fail, and Notes what would be left undone.
	Warnings []string `json:"warnings"`
	Notes    []string `json:"notes,omitempty"`
}

// Tenant is what would happen to one tenant.
type Tenant struct {
	Name    string   `json:"name"`
	Action  Action   `json:"action"`
	Profile string   `json:"profile"`
	Reason  string   `json:"reason"`
	Objects []Object `json:"objects"`
}

// Action is a lifecycle.Outcome, but a kept tenant is listed only as Change.
type Action string

// The actions.
const (
	Add     = Action(lifecycle.OutcomeAdd)
	Change  = Action("change")
	Suspend = Action(lifecycle.OutcomeSuspend)
	Remove  = Action(lifecycle.OutcomeRemove)
	Hold    = Action(lifecycle.OutcomeHold)
	Wait    = Action(lifecycle.OutcomeWait)
)

// Object is what would happen to one object.
type Object struct {
	Action    provision.Action `json:"action"`
	Kind      string           `json:"kind"`
	Namespace string           `json:"namespace"`
	Name      string           `json:"name"`
	// Differences is given for templates, copies and keys.
	Differences []provision.Difference `json:"differences,omitempty"`
}

func (o Object) String() string { return o.Kind + " " + o.Namespace + "/" + o.Name }

// Make reads the cluster and returns the plan.
func Make(ctx context.Context, client kubernetes.Interface, settings Settings) (Plan, error) {
	cfg := settings.Config
	provisioner := provision.New(client, cfg, settings.Install, zap.NewNop())
	watcher := discovery.NewWatcher(client.CoreV1(), discovery.NewRules(cfg, settings.Install), zap.NewNop())
	namespaces, err := readCluster(ctx, watcher, provisioner)
	if err != nil {
		return Plan{}, err
	}

	predictions := lifecycle.Predict(time.Now(), settings.Machine, slices.Collect(maps.Values(namespaces)), provisioner.Inventory())
	served := map[string]map[string]string{}
	var removed []string
	for name, prediction := range predictions {
		switch prediction.Outcome {
		case lifecycle.OutcomeKeep, lifecycle.OutcomeAdd, lifecycle.OutcomeSuspend:
			served[name] = namespaces[name].Labels
		case lifecycle.OutcomeRemove:
			removed = append(removed, name)
		case lifecycle.OutcomeHold, lifecycle.OutcomeWait:
		}
	}
	changes, err := provisioner.Preview(ctx, served, removed)
	if err != nil {
		return Plan{}, err
	}

	plan := Plan{Selector: cfg.Selector.String(), Static: cfg.Static, Tenants: []Tenant{}}
	for _, name := range slices.Sorted(maps.Keys(predictions)) {
		tenant := describe(name, predictions[name], namespaces[name], changes[name])
		if labels, ok := served[name]; ok {
			if profile := cfg.ProfileFor(name, labels); profile != nil {
				tenant.Profile = profile.Name
			}
		}
		if tenant.Action == Change && len(tenant.Objects) == 0 {
			plan.Unchanged++
		} else {
			plan.Tenants = append(plan.Tenants, tenant)
		}
	}
	plan.Warnings = warnings(changes, namespaces)
	if deletionsHeld(plan) {
		plan.Notes = append(plan.Notes, "so many tenants lose something that the brake would hold it until 'nsregistry approve-removals'")
	}
	for _, warning := range provisioner.Unprunable() {
		plan.Notes = append(plan.Notes, warning.Message+"; "+warning.Fix)
	}
	return plan, nil
}

// deletionsHeld reports whether pruning trips the brake, which a Prediction does not see.
func deletionsHeld(plan Plan) bool {
	pruned, leaving, served := 0, 0, plan.Unchanged
	for _, tenant := range plan.Tenants {
		switch {
		case tenant.Action == Add || tenant.Action == Wait:
			continue
		case tenant.Action != Change:
			leaving++
		case slices.ContainsFunc(tenant.Objects, func(o Object) bool { return o.Action.Prunes() }):
			pruned++
		}
		served++
	}
	return pruned > 0 && lifecycle.BrakeTrips(pruned+leaving, served)
}

// readCluster fills the provisioner's caches and returns every Namespace. Unlike
// serve, it gives up at the first problem.
func readCluster(ctx context.Context, watcher *discovery.Watcher, provisioner *provision.Provisioner) (map[string]lifecycle.Namespace, error) {
	namespaces := map[string]lifecycle.Namespace{}
	watching, stop := context.WithCancel(ctx)
	var informers sync.WaitGroup
	informers.Go(func() { provisioner.Run(watching, func(string) {}) })
	informers.Go(func() {
		watcher.Run(watching, func(ns lifecycle.Namespace) {
			namespaces[ns.Name] = ns
			if ns.UID == "" {
				delete(namespaces, ns.Name)
			}
		})
	})
	err := wait.PollUntilContextCancel(ctx, syncPoll, true, func(context.Context) (bool, error) {
		if watcher.HasSynced() && provisioner.HasSynced() {
			return true, nil
		}
		return false, cmp.Or(watcher.Problem(), provisioner.Problem())
	})
	stop()
	informers.Wait()
	return namespaces, err
}

func describe(name string, prediction lifecycle.Prediction, ns lifecycle.Namespace, changes []provision.Change) Tenant {
	tenant := Tenant{Name: name, Action: Action(prediction.Outcome), Reason: prediction.Cause, Objects: []Object{}}
	for _, change := range changes {
		tenant.Objects = append(tenant.Objects, Object{change.Action, change.Kind.String(), change.Namespace, change.Name, change.Differences})
	}
	switch {
	case prediction.Outcome == lifecycle.OutcomeKeep:
		tenant.Action = Change
	case prediction.Outcome == lifecycle.OutcomeHold && prediction.Cause == "" && ns.Selected:
		tenant.Reason = "its suspension is already held"
	case prediction.Outcome == lifecycle.OutcomeHold && prediction.Cause == "":
		tenant.Reason = "its removal is already held"
	case prediction.Outcome != lifecycle.OutcomeRemove:
	case ns.UID == "" || ns.Terminating:
		tenant.Reason = "the namespace is deleted"
	default:
		tenant.Reason = "it is neither selected nor static"
	}
	return tenant
}

// warnings names what would fail, as far as reading can show.
func warnings(byTenant map[string][]provision.Change, namespaces map[string]lifecycle.Namespace) []string {
	found := []string{}
	for tenant, changes := range byTenant {
		for _, change := range changes {
			switch ns := namespaces[change.Namespace]; {
			case change.Action == provision.Blocked:
				found = append(found, fmt.Sprintf("%s would fail: %v", tenant, change.Problem()))
			case change.Action == provision.Create && (ns.UID == "" || ns.Terminating):
				found = append(found, fmt.Sprintf("%s would fail: its pods run in the namespace %s, which is missing; create it", tenant, change.Namespace))
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
