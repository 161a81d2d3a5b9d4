package service

import (
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/delivery"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

var (
	phases = map[lifecycle.Phase]nsregistryv1.Phase{
		lifecycle.PhaseDiscovered:    nsregistryv1.Phase_PHASE_DISCOVERED,
		lifecycle.PhaseRegistering:   nsregistryv1.Phase_PHASE_REGISTERING,
		lifecycle.PhaseActive:        nsregistryv1.Phase_PHASE_ACTIVE,
		lifecycle.PhaseFailed:        nsregistryv1.Phase_PHASE_FAILED,
		lifecycle.PhaseDeregistering: nsregistryv1.Phase_PHASE_DEREGISTERING,
		lifecycle.PhaseSuspended:     nsregistryv1.Phase_PHASE_SUSPENDED,
		lifecycle.PhaseRemoved:       nsregistryv1.Phase_PHASE_REMOVED,
	}
	sources = map[lifecycle.Source]nsregistryv1.Source{
		lifecycle.SourceEnv:      nsregistryv1.Source_SOURCE_ENV,
		lifecycle.SourceBackfill: nsregistryv1.Source_SOURCE_BACKFILL,
		lifecycle.SourceWatcher:  nsregistryv1.Source_SOURCE_WATCHER,
	}
	partStates = map[lifecycle.PartState]nsregistryv1.PartState{
		lifecycle.PartRegistering: nsregistryv1.PartState_PART_STATE_REGISTERING,
		lifecycle.PartActive:      nsregistryv1.PartState_PART_STATE_ACTIVE,
		lifecycle.PartFailed:      nsregistryv1.PartState_PART_STATE_FAILED,
	}
	eventTypes = map[delivery.EventType]nsregistryv1.EventType{
		delivery.EventAdd:    nsregistryv1.EventType_EVENT_TYPE_ADD,
		delivery.EventResync: nsregistryv1.EventType_EVENT_TYPE_RESYNC,
		delivery.EventRemove: nsregistryv1.EventType_EVENT_TYPE_REMOVE,
	}
)

func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func toCount(n int) int32 { return int32(min(n, math.MaxInt32)) }

func toEvent(event delivery.Event) *nsregistryv1.Event {
	ns := event.Namespace
	return &nsregistryv1.Event{Id: event.ID, Type: eventTypes[event.Type], Part: event.Part, Namespace: &nsregistryv1.Namespace{
		Name: ns.Name, Uid: string(ns.UID), Version: ns.Version, Labels: ns.Labels, AccessNamespaces: ns.AccessNamespaces,
	}}
}

func toCode(code lifecycle.Code) nsregistryv1.ReasonCode {
	return nsregistryv1.ReasonCode(nsregistryv1.ReasonCode_value["REASON_CODE_"+string(code)])
}

func toWarning(w lifecycle.Warning) *nsregistryv1.Warning {
	return &nsregistryv1.Warning{ReasonCode: toCode(w.Code), Object: w.Object, Message: w.Message, Fix: w.Fix}
}

func toRecord(record lifecycle.Record) *nsregistryv1.NamespaceRecord {
	parts := make(map[string]*nsregistryv1.Part, len(record.Parts))
	for _, part := range record.Parts {
		parts[part.Name] = &nsregistryv1.Part{
			State: partStates[part.State], LastError: part.LastError, UpdatedAt: timestamppb.New(part.UpdatedAt), WaitingFor: part.WaitingFor,
			ReasonCode: toCode(part.Code), Fix: part.Fix,
		}
	}
	return &nsregistryv1.NamespaceRecord{
		Name:             record.Name,
		Uid:              string(record.UID),
		Labels:           record.Labels,
		Source:           sources[record.Source],
		Phase:            phases[record.Phase],
		Reason:           record.Reason,
		LastError:        record.LastError,
		Generation:       record.Generation,
		UpdatedAt:        timestamppb.New(record.UpdatedAt),
		Parts:            parts,
		RemovalHeld:      record.RemovalHeld,
		ReasonCode:       toCode(record.Code),
		Fix:              record.Fix,
		Profile:          record.Profile,
		PendingDeletions: record.PendingDeletions,
		Warnings:         convertAll(record.Warnings, toWarning),
	}
}

func toSummary(summary lifecycle.Summary) *nsregistryv1.GetSummaryResponse {
	return &nsregistryv1.GetSummaryResponse{
		TotalNamespaces:      toCount(summary.Total),
		LiveNamespaces:       toCount(summary.Live),
		HasActiveNamespaces:  summary.Live > 0,
		PhaseCounts:          toCounts(summary.Phases),
		SourceCounts:         toCounts(summary.Sources),
		Subscribers:          summary.Connected(),
		MissingComponents:    summary.Missing(),
		HeldRemovals:         summary.Held[:min(len(summary.Held), maxHeldNames)],
		HeldRemovalCount:     toCount(len(summary.Held)),
		HeldCounts:           toCounts(summary.HeldBy),
		WarnedNamespaces:     summary.Warned[:min(len(summary.Warned), maxWarnedNames)],
		WarnedNamespaceCount: toCount(len(summary.Warned)),
	}
}

func toCounts[K ~string](counts map[K]int) map[string]int32 {
	converted := make(map[string]int32, len(counts))
	for key, n := range counts {
		converted[strings.ToLower(string(key))] = toCount(n)
	}
	return converted
}

func toSubscriber(s delivery.Subscriber) *nsregistryv1.Subscriber {
	return &nsregistryv1.Subscriber{
		Component:    s.Component,
		Instance:     s.Instance,
		Parts:        s.Parts,
		ConnectedAt:  timestamppb.New(s.Since),
		Synced:       s.Synced,
		Held:         toCount(s.Namespaces),
		Pending:      toCount(s.Pending),
		Failed:       toCount(s.Failed),
		Observer:     s.Observer,
		TimedOut:     s.TimedOut,
		Capabilities: capabilitiesOf(s.Hello),
	}
}

// capabilities are all that the registry has.
var capabilities = []nsregistryv1.Capability{
	nsregistryv1.Capability_CAPABILITY_GOODBYE, nsregistryv1.Capability_CAPABILITY_RETRACT, nsregistryv1.Capability_CAPABILITY_SWEEP,
}

func capabilitiesOf(hello delivery.Hello) []nsregistryv1.Capability {
	has := map[nsregistryv1.Capability]bool{
		nsregistryv1.Capability_CAPABILITY_GOODBYE: hello.SaysGoodbye,
		nsregistryv1.Capability_CAPABILITY_RETRACT: hello.Retracts,
		nsregistryv1.Capability_CAPABILITY_SWEEP:   hello.Sweeps,
	}
	return slices.DeleteFunc(slices.Clone(capabilities), func(c nsregistryv1.Capability) bool { return !has[c] })
}

func fromHello(hello *nsregistryv1.Hello) delivery.Hello {
	return delivery.Hello{
		Component: hello.GetComponent(), Instance: hello.GetInstance(), Parts: hello.GetParts(),
		SaysGoodbye: slices.Contains(hello.GetCapabilities(), nsregistryv1.Capability_CAPABILITY_GOODBYE),
		Retracts:    slices.Contains(hello.GetCapabilities(), nsregistryv1.Capability_CAPABILITY_RETRACT),
		Sweeps:      slices.Contains(hello.GetCapabilities(), nsregistryv1.Capability_CAPABILITY_SWEEP),
	}
}

func fromAck(ack *nsregistryv1.Ack) delivery.Ack {
	return delivery.Ack{ID: ack.GetId(), Error: ack.GetError()}
}

func fromRetraction(r *nsregistryv1.Retraction) delivery.Retraction {
	return delivery.Retraction{Part: r.GetPart(), Name: r.GetName(), UID: delivery.UID(r.GetUid()), Error: text.Cut(r.GetError(), delivery.MaxErrorBytes)}
}

func toComponent(c delivery.ComponentSummary) *nsregistryv1.Component {
	return &nsregistryv1.Component{Name: c.Name, Required: c.Required, Stage: toCount(c.Stage)}
}

func fromFilter(request *nsregistryv1.ListNamespacesRequest) (filter lifecycle.Filter, err error) {
	if filter.Phase, err = fromEnum("phase", phases, request.GetPhase()); err != nil {
		return filter, err
	}
	filter.Source, err = fromEnum("source", sources, request.GetSource())
	return filter, err
}

// fromEnum returns the empty name for an unspecified value.
func fromEnum[Name ~string, Enum ~int32](field string, values map[Name]Enum, wanted Enum) (Name, error) {
	if wanted == 0 {
		return "", nil
	}
	for name, value := range values {
		if value == wanted {
			return name, nil
		}
	}
	return "", rpcerror.Invalid("%s: %d is not a value that this registry knows; leave it out to list all", field, wanted)
}
