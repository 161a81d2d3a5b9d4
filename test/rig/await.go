package rig

import (
	"fmt"
	"slices"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// Record is the registry's record of a namespace.
type Record = nsregistryv1.NamespaceRecord

// The phases, for short.
const (
	Discovered    = nsregistryv1.Phase_PHASE_DISCOVERED
	Registering   = nsregistryv1.Phase_PHASE_REGISTERING
	Active        = nsregistryv1.Phase_PHASE_ACTIVE
	Failed        = nsregistryv1.Phase_PHASE_FAILED
	Deregistering = nsregistryv1.Phase_PHASE_DEREGISTERING
	Removed       = nsregistryv1.Phase_PHASE_REMOVED
	Suspended     = nsregistryv1.Phase_PHASE_SUSPENDED
)

// Await is the package's Await for the install's T.
func (in *Install) Await(what string, check func() error) {
	in.t.Helper()
	Await(in.t, what, check)
}

// AwaitRecord waits until a namespace's record is as wanted, and returns it.
// What completes "waiting for NAME ...".
func (in *Install) AwaitRecord(name, what string, wanted func(*Record) bool) *Record {
	in.t.Helper()
	var record *Record
	in.Await(name+" "+what, func() error {
		response, err := in.Admin.GetNamespace(in.t.Context(), &nsregistryv1.GetNamespaceRequest{Name: name})
		if record = response.GetNamespace(); err == nil && !wanted(record) {
			return fmt.Errorf("its record is %v", record)
		}
		return err
	})
	return record
}

// AwaitPhase waits until a namespace is in a phase, and returns its record.
func (in *Install) AwaitPhase(name string, phase nsregistryv1.Phase) *Record {
	in.t.Helper()
	return in.AwaitRecord(name, "to reach "+phase.String(), func(r *Record) bool { return r.GetPhase() == phase })
}

// AwaitCondition waits until a Namespace's condition has a reason, such as
// "Failed". The empty reason stands for no condition.
func (in *Install) AwaitCondition(name, reason string) {
	in.t.Helper()
	in.Await(fmt.Sprintf("the condition of %s to be %q", name, reason), func() error {
		if condition := in.Condition(name); condition.Reason != reason {
			return fmt.Errorf("it is %q: %s", condition.Reason, condition.Message)
		}
		return nil
	})
}

// AwaitActive waits until both the record and the condition of each say active.
func (in *Install) AwaitActive(names ...string) {
	in.t.Helper()
	for _, name := range names {
		in.AwaitPhase(name, Active)
		in.AwaitCondition(name, "Active")
	}
}

// AwaitRemoved waits until each is REMOVED, and its Namespace, which must still
// exist, has no object and no condition of the install's.
func (in *Install) AwaitRemoved(names ...string) {
	in.t.Helper()
	for _, name := range names {
		in.AwaitPhase(name, Removed)
		in.AwaitCondition(name, "")
		in.Await("the objects of "+name+" to go", func() error {
			if left := in.Objects(name); len(left) > 0 {
				return fmt.Errorf("there are %v", left)
			}
			return nil
		})
	}
}

// AwaitEvent waits for an Event with a reason on a Namespace.
func (in *Install) AwaitEvent(name, reason string) {
	in.t.Helper()
	in.Await("the Event "+reason+" on "+name, func() error {
		if reasons := in.EventReasons(name); !slices.Contains(reasons, reason) {
			return fmt.Errorf("there are %v", reasons)
		}
		return nil
	})
}

// AwaitSubscribers waits until exactly count streams are open, each synced.
func (in *Install) AwaitSubscribers(count int) []*nsregistryv1.Subscriber {
	in.t.Helper()
	var subscribers []*nsregistryv1.Subscriber
	in.Await(fmt.Sprintf("%d synced subscribers", count), func() error {
		response, err := in.Admin.ListSubscribers(in.t.Context(), &nsregistryv1.ListSubscribersRequest{})
		subscribers = response.GetSubscribers()
		unsynced := slices.ContainsFunc(subscribers, func(s *nsregistryv1.Subscriber) bool { return !s.GetSynced() })
		if err == nil && (len(subscribers) != count || unsynced) {
			return fmt.Errorf("there are %d: %.2000v", len(subscribers), fmt.Sprint(subscribers))
		}
		return err
	})
	return subscribers
}
