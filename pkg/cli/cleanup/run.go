package cleanup

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/cli"
)

// Run lists what the install has made, and deletes it if confirmed.
func (c *Cleaner) Run(ctx context.Context, output cli.Output, confirmed bool) error {
	items, err := c.find(ctx)
	if err != nil {
		return err
	}
	out, text := cli.NewTerminal(output.Stdout), !output.Format.Structured()
	if text && len(items) > 0 {
		printItems(out, items)
	}
	if confirmed && len(items) > 0 {
		if err := c.checkUnused(ctx, items); err != nil {
			return err
		}
		if err := c.deleteAll(ctx, items); errors.Is(err, errRunning) {
			return &cli.Error{Err: err, Code: cli.ExitFailed, Hint: "stop it first, as with: helm uninstall --wait"}
		} else if err != nil {
			return err
		}
	}

	switch {
	case !text:
		return out.Document(output.Format, struct {
			Items   []Item `json:"items"`
			Deleted bool   `json:"deleted"`
		}{items, confirmed})
	case len(items) == 0:
		out.Linef("The install %q has left nothing to clean up.", c.install.Name)
	case confirmed:
		out.Linef("Cleaned up %s.", cli.Count(len(items), "item"))
	default:
		out.Linef("Found %s, and changed nothing. To delete, stop the registry and add --confirm.", cli.Count(len(items), "item"))
	}
	return out.Err()
}

func printItems(out *cli.Terminal, items []Item) {
	table := out.Table("NAMESPACE", "KIND", "NAME", "ACTION")
	for _, item := range slices.SortedStableFunc(slices.Values(items), func(a, b Item) int { return cmp.Compare(a.Namespace, b.Namespace) }) {
		action := "delete"
		switch {
		case item.PassTo != "":
			action = "pass to the install " + item.PassTo + ", which uses it too"
		case item.inForce:
			action = "empty its subjects, since a finalizer keeps it"
		case item.Keep:
			action = "keep, since it may hold data"
		case item.Revert:
			action = "remove the registry's fields"
		}
		table.Row(cli.Plain(item.Namespace), cli.Plain(item.Kind), cli.Plain(item.Name), cli.Plain(action))
	}
	table.Flush()
	out.Line()
}
