package lifecycle

import "time"

// Outcome is what a leader that started now would do with a name.
type Outcome string

// The outcomes.
const (
	OutcomeKeep    Outcome = "keep"
	OutcomeAdd     Outcome = "add"
	OutcomeSuspend Outcome = "suspend"
	OutcomeRemove  Outcome = "remove"
	// OutcomeHold is a removal or a suspension that waits for approval.
	OutcomeHold Outcome = "hold"
	// OutcomeWait is for a tenant that is static and absent, or beyond capacity.
	OutcomeWait Outcome = "wait"
)

// Prediction is an Outcome and, for a hold that is new or a wait, its cause.
type Prediction struct {
	Outcome Outcome
	Cause   string
}

// Predict starts a Machine as New does, and returns where it sets each name going.
func Predict(now time.Time, config Config, namespaces []Namespace, objects map[string]Objects) map[string]Prediction {
	m := New(now, config, namespaces, objects)
	causes := map[string]string{}
	for _, notice := range m.Drain().Notices {
		if notice.Kind == NoticeHeld {
			causes[notice.Name] = notice.Detail
		}
	}
	predictions := map[string]Prediction{}
	for _, t := range m.records {
		outcome := OutcomeKeep
		switch {
		case t.state == stateWaiting:
			outcome, causes[t.name] = OutcomeWait, t.shown.text
		case t.held() == lossRemoval || t.held() == lossSuspension:
			outcome = OutcomeHold
		case t.in(leaving) || t.loss.kind == lossRemoval:
			outcome = OutcomeRemove
		case t.loss.kind == lossSuspension:
			outcome = OutcomeSuspend
		case t.in(serving) && t.given == notGiven:
			outcome = OutcomeAdd
		}
		predictions[t.name] = Prediction{Outcome: outcome, Cause: causes[t.name]}
	}
	return predictions
}
