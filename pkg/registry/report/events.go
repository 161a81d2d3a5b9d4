package report

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// Events records Kubernetes Events on Namespaces. An uneventful onboarding has none.
type Events struct {
	recorder record.EventRecorder
}

// StartEvents returns an Events that writes until ctx ends.
func StartEvents(ctx context.Context, client kubernetes.Interface, install config.Install) Events {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	return Events{recorder: broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: install.Name})}
}

// Record queues the Event for a notice, if it deserves one. It never blocks.
func (e Events) Record(notice lifecycle.Notice) {
	kind := corev1.EventTypeNormal
	var reason, message string
	switch notice.Kind {
	case lifecycle.NoticeFailed:
		kind, reason, message = corev1.EventTypeWarning, "Failed", notice.Part+" failed: "+notice.Detail
	case lifecycle.NoticeRecovered:
		reason, message = "Recovered", "Served by every required component after a failure"
	case lifecycle.NoticeRepaired:
		reason, message = "Repaired", "Undid a change to "+notice.Detail
	case lifecycle.NoticeHeld:
		kind = corev1.EventTypeWarning
		reason, message = describeHold(notice)
	case lifecycle.NoticeWarning:
		kind, reason, message = corev1.EventTypeWarning, reasonOf(notice.Code), notice.Detail
	case lifecycle.NoticePruned:
		reason, message = "Pruned", "Deleted what the config no longer wants: "+notice.Detail
	case lifecycle.NoticeKept:
		reason, message = "Kept", "No longer wanted, but not deleted, since it may hold data: "+notice.Detail
	case lifecycle.NoticeSuspended:
		reason, message = "Suspended", "Taken from the components; its objects stay"
	case lifecycle.NoticeResumed:
		reason, message = "Resumed", "No longer suspended"
	case lifecycle.NoticeDeregistering:
		reason, message = "Removing", "Being taken from the components"
	case lifecycle.NoticeRemovalTimeout:
		kind, reason, message = corev1.EventTypeWarning, "RemovalTimedOut", "Revoking access although these have not let go: "+notice.Detail
		if notice.Code == lifecycle.CodeSuspending {
			message = "Suspended although these have not let go: " + notice.Detail
		}
	case lifecycle.NoticeRemoved:
		reason, message = "Removed", "No longer served, and its access has ended"
	default:
		return
	}
	ns := &corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: notice.Name, UID: types.UID(notice.UID)}
	e.recorder.Event(ns, kind, reason, text.Line(message, lifecycle.MaxErrorBytes))
}

func describeHold(notice lifecycle.Notice) (reason, message string) {
	approve := ", or run: nsregistry approve-removals " + notice.Name
	switch notice.Code {
	case lifecycle.CodeSuspensionHeld:
		return "SuspensionHeld", "Still served because " + notice.Detail + "; drop the label " + config.LabelSuspended + approve
	case lifecycle.CodeDeletionsHeld:
		return "DeletionsHeld", "Its objects are kept because " + notice.Detail + "; restore the config or the labels" + approve
	default:
		return "RemovalHeld", "Its removal is held because " + notice.Detail + "; select it again" + approve
	}
}

// reasonOf writes a code as Kubernetes writes reasons: CANNOT_PRUNE is CannotPrune.
func reasonOf(code lifecycle.Code) string {
	var reason strings.Builder
	for word := range strings.FieldsFuncSeq(string(code), func(r rune) bool { return r == '_' }) {
		reason.WriteString(word[:1] + strings.ToLower(word[1:]))
	}
	return reason.String()
}
