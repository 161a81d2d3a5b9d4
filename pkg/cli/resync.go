package cli

import (
	"context"
	"errors"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// ResyncOptions are the arguments and flags of resync.
type ResyncOptions struct {
	Names []string
	All   bool
	// Component narrows the resync to one component. Alone, it implies All.
	Component string
}

// Resync asks the registry to retry now. It does not wait for the outcome.
func (a *Admin) Resync(ctx context.Context, options ResyncOptions) error {
	names, err := namespaceNames(options.Names)
	switch {
	case err != nil:
		return err
	case options.All && len(names) > 0, !options.All && len(names) == 0 && options.Component == "":
		return Usage(errors.New("give either namespace names or --all"))
	case len(names) == 0:
		names = []string{""}
	}

	scope := ""
	if options.Component != "" {
		scope = " in " + options.Component
	}
	total := &nsregistryv1.ResyncResponse{}
	for _, name := range names {
		response, err := a.api.Resync(ctx, &nsregistryv1.ResyncRequest{Name: name, Component: options.Component})
		if err != nil {
			return a.explain(err)
		}
		total.NamespaceCount += response.GetNamespaceCount()
		switch {
		case a.format.Structured():
		case name == "":
			a.out.Linef("Resync requested for %s%s", Count(int(response.GetNamespaceCount()), "namespace"), scope)
		default:
			a.out.Linef("Resync requested for %s%s", name, scope)
		}
	}
	if a.format.Structured() {
		return a.out.Document(a.format, message{total})
	}
	return a.out.Err()
}
