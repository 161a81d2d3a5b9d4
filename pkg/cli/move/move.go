// Package move takes a running Fission to the registry, to a new sidecar, and back to a static
// list of namespaces. It keeps no state of its own: each step is found by looking at the
// cluster, and leaves Fission working, so a move can be stopped and run again.
//
// It is one of the service's own parts, not an API for other programs.
package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/metadata"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

const (
	pollInterval = time.Second
	// maxChanges is how often one step may be repeated, as after a conflict.
	maxChanges = 3
)

// Options are those of every move.
type Options struct {
	// Install names the registry, whether or not it is installed.
	Install config.Install
	// Kubeconfig is passed on to the commands that are printed.
	Kubeconfig cli.Kubeconfig
	// Leave are the namespaces that may be left unserved.
	Leave  []string
	DryRun bool
	// Timeout bounds each wait.
	Timeout time.Duration
}

// Result says how far a move has come. Its JSON form is what scripts read.
type Result struct {
	Done   bool `json:"done"`
	DryRun bool `json:"dryRun,omitempty"`
	// Steps are those that were taken, or that a dry run would take.
	Steps []string `json:"steps"`
	// Advice is for people, and leads to Next.
	Advice string `json:"advice"`
	// Next is the command for the operator to run, if there is one.
	Next string `json:"next,omitempty"`
}

// Print writes what is next. The steps of a real run were shown as they began.
func (r Result) Print(out *cli.Terminal) error {
	if r.DryRun {
		out.Linef("This is a dry run, and nothing was changed.")
		for _, step := range r.Steps {
			out.Paragraph("  ", step)
		}
	}
	out.Paragraph("", r.Advice)
	if r.Next != "" {
		out.Command(r.Next)
	}
	return out.Err()
}

// step is something that has yet to happen. With neither do nor command, it is a wait.
type step struct {
	text string
	// on names what the step concerns.
	on []string
	do func(context.Context) error
	// command is for the operator to run.
	command string
}

func (s *step) String() string {
	if len(s.on) == 0 {
		return s.text
	}
	return s.text + ": " + cli.Some(s.on)
}

// pending returns the step, or nil if it concerns nothing.
func (s step) pending() *step {
	if len(s.on) == 0 {
		return nil
	}
	return &s
}

// check returns nil if its step is not due.
type check func(context.Context) (*step, error)

// Mover moves one Fission, with the rights of an administrator.
type Mover struct {
	options  Options
	cluster  *remote.Cluster
	metadata metadata.Interface
	notes    *cli.Terminal
	// changes counts how often each step was taken.
	changes map[string]int
	state
}

// New returns a Mover that reports its progress to notes.
func New(cluster *remote.Cluster, options Options, notes *cli.Terminal) (*Mover, error) {
	client, err := metadata.NewForConfig(cluster.Config)
	return &Mover{options: options, cluster: cluster, metadata: client, notes: notes, changes: map[string]int{}}, err
}

// run takes the first step that is due, and looks at the cluster again, until the
// operator must act or nothing is left. It returns done in the latter case.
func (m *Mover) run(ctx context.Context, checks []check, done Result) (Result, error) {
	result := Result{DryRun: m.options.DryRun, Steps: []string{}}
	var (
		last  string
		since time.Time
	)
	for {
		due, err := m.due(ctx, checks)
		if err != nil {
			return Result{}, err
		}
		for _, s := range due {
			if s.command != "" {
				result.Advice, result.Next = s.text+", and then run this command again:", s.command
				return result, nil
			}
			if s.text != last {
				last, since, result.Steps = s.text, time.Now(), append(result.Steps, s.String())
				if !m.options.DryRun {
					m.notes.Paragraph("", s.String())
				}
			}
		}
		switch {
		case len(due) == 0:
			result.Done, result.Advice, result.Next = true, done.Advice, done.Next
			return result, nil
		case m.options.DryRun:
			result.Advice = "These steps need no other command."
			return result, nil
		}
		if err := m.take(ctx, due[0], since); err != nil {
			return Result{}, err
		}
	}
}

// take makes one attempt at a step that has been due since a moment, and then pauses.
func (m *Mover) take(ctx context.Context, s *step, since time.Time) error {
	var err error
	if s.do != nil {
		if m.changes[s.String()] == maxChanges {
			return stuck(fmt.Errorf("a step has no lasting effect. %s", s))
		}
		switch err = s.do(ctx); {
		case err == nil:
			m.changes[s.String()]++
		// Each upgrade of Fission's chart gives its webhook a new certificate, which takes a minute to reach the pod.
		case !apierrors.IsInternalError(err):
			return fmt.Errorf("%s: %w", s.text, err)
		}
	}
	if time.Since(since) > m.options.Timeout && (s.do == nil || err != nil) {
		return stuck(errors.Join(fmt.Errorf("gave up after %s. %s", m.options.Timeout, s), err))
	}
	return pause(ctx, pollInterval)
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// due returns the next step, or in a dry run all up to the operator's next.
func (m *Mover) due(ctx context.Context, checks []check) ([]*step, error) {
	if err := m.read(ctx); err != nil {
		return nil, err
	}
	var due []*step
	for _, check := range checks {
		s, err := check(ctx)
		if err != nil {
			return nil, err
		}
		if s == nil {
			continue
		}
		if due = append(due, s); s.command != "" || !m.options.DryRun {
			break
		}
	}
	return due, nil
}

func stuck(err error) error {
	return refuse(err, "look for the cause with nsregistry doctor and kubectl describe, and then run this command again")
}

func refuse(err error, hint string) error {
	return &cli.Error{Err: err, Code: cli.ExitFailed, Hint: hint}
}
