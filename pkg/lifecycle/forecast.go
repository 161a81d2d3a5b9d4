package lifecycle

import "time"

// Fate is what a leader that started now would do with a name.
type Fate string

// The fates.
const (
	FateKeep   Fate = "keep"
	FateAdd    Fate = "add"
	FateRemove Fate = "remove"
	// FateHold is a removal that waits for approval.
	FateHold Fate = "hold"
	// FateWait is for a tenant that is static and absent, or beyond capacity.
	FateWait Fate = "wait"
)

// Outlook is a Fate and, for a hold that is new or a wait, its cause.
type Outlook struct {
	Fate  Fate
	Cause string
}

// Forecast starts a Machine as New does, and returns where it sets each name going.
func Forecast(now time.Time, config Config, namespaces []Namespace, objects map[string]Objects) map[string]Outlook {
	m := New(now, config, namespaces, objects)
	outlooks := map[string]Outlook{}
	for name, t := range m.tenants {
		switch {
		case t.step == stepUnlisted:
		case t.step == stepWaiting:
			outlooks[name] = Outlook{Fate: FateWait, Cause: m.record(t).Reason}
		case t.step == stepSelected && t.inherited:
			outlooks[name] = Outlook{Fate: FateKeep}
		case t.step == stepSelected:
			outlooks[name] = Outlook{Fate: FateAdd}
		case t.step == stepHeld:
			outlooks[name] = Outlook{Fate: FateHold}
		default:
			outlooks[name] = Outlook{Fate: FateRemove}
		}
	}
	for _, notice := range m.Drain().Notices {
		if notice.Kind == NoticeHeld {
			outlooks[notice.Name] = Outlook{Fate: FateHold, Cause: notice.Detail}
		}
	}
	return outlooks
}
