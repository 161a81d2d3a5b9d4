package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// approvalBatch keeps a request under 1 MiB whatever the names.
const approvalBatch = 5000

// ApproveOptions are the arguments and flags of approve-removals.
type ApproveOptions struct {
	Names []string
	// All needs Confirm, or a yes from Answers. Names need neither.
	All, Confirm bool
	DryRun       bool
	// Answers is the keyboard, or nil if there is none.
	Answers io.Reader
}

// ApproveRemovals shows the held namespaces that it will approve, then approves
// exactly that: what becomes held meanwhile stays held, in those namespaces too.
func (a *Admin) ApproveRemovals(ctx context.Context, options ApproveOptions) error {
	if options.All && len(options.Names) > 0 {
		return Usage(errors.New("give either namespace names or --all"))
	}
	names, err := namespaceNames(options.Names)
	if err != nil {
		return err
	}
	held, err := a.heldRecords(ctx, names)
	if err != nil {
		return err
	}
	if len(held) == 0 {
		a.notes.Linef("No removal is held.")
	} else if !a.format.Structured() {
		printHeld(a.out, held, time.Now())
	}

	chosen := make([]string, len(held))
	for i, record := range held {
		chosen[i] = record.GetName()
	}
	verdict := "Dry run: would approve"
	if len(held) > 0 && !options.DryRun {
		if err := a.consent(ctx, options, len(held)); err != nil {
			return err
		}
		if chosen, err = a.approve(ctx, held); err != nil {
			return err
		}
		verdict = "Approved"
	}
	if a.format.Structured() {
		return a.out.Document(a.format, message{&nsregistryv1.ApproveRemovalsResponse{Names: chosen}})
	}
	if len(chosen) > 0 {
		a.out.Linef("%s %s.", verdict, some(chosen, len(chosen)))
	}
	return a.out.Err()
}

// heldRecords returns the named records, which must all be held, or without names all that are.
func (a *Admin) heldRecords(ctx context.Context, names []string) ([]*nsregistryv1.NamespaceRecord, error) {
	records, err := a.records(ctx, filter{})
	if err != nil {
		return nil, err
	}
	found := map[string]bool{}
	held := slices.DeleteFunc(records, func(record *nsregistryv1.NamespaceRecord) bool {
		_, named := slices.BinarySearch(names, record.GetName())
		found[record.GetName()] = record.GetRemovalHeld()
		return !record.GetRemovalHeld() || len(names) > 0 && !named
	})
	if notHeld := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return found[name] }); len(notHeld) > 0 {
		return nil, &Error{
			Err:  fmt.Errorf("nothing is held for %s, so nothing was approved", some(notHeld, len(notHeld))),
			Code: ExitFailed,
			Hint: "to see what is held: " + a.out.invocation.adapt("nsregistry approve-removals --all --dry-run"),
		}
	}
	return held, nil
}

func (a *Admin) consent(ctx context.Context, options ApproveOptions, count int) error {
	if len(options.Names) > 0 || options.All && options.Confirm {
		return nil
	}
	if !options.All || options.Answers == nil || a.format.Structured() {
		return &Error{
			Err:  errors.New("nothing was approved"),
			Code: ExitUsage,
			Hint: "name the namespaces to approve, or pass --all --confirm",
		}
	}
	a.notes.write(fmt.Sprintf("Approve %s? [y/N] ", Count(count, "namespace")))
	answers := make(chan string, 1)
	// A read cannot be interrupted; the process ends soon after ctx does.
	go func() {
		line, _ := bufio.NewReader(options.Answers).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		a.notes.Line()
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	return errors.New("nothing was approved")
}

func (a *Admin) approve(ctx context.Context, held []*nsregistryv1.NamespaceRecord) ([]string, error) {
	var approved []string
	for batch := range slices.Chunk(held, approvalBatch) {
		request := &nsregistryv1.ApproveRemovalsRequest{Holds: map[string]nsregistryv1.ReasonCode{}}
		for _, record := range batch {
			request.Names = append(request.Names, record.GetName())
			request.Holds[record.GetName()] = holdOf(record).code
		}
		response, err := a.api.ApproveRemovals(ctx, request)
		if err != nil && len(approved) > 0 {
			return nil, fmt.Errorf("after approving the first %d: %w", len(approved), a.explain(err))
		}
		if err != nil {
			return nil, a.explain(err)
		}
		approved = append(approved, response.GetNames()...)
	}
	return approved, nil
}
