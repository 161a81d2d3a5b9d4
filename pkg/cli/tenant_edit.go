package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

// edit is what a command does to one Namespace.
type edit struct {
	name string
	// namespace is nil until it exists.
	namespace *corev1.Namespace
	create    bool
	change    relabel.Change
	// effect says what happens to the tenant's workloads. It is empty if nothing does.
	effect string
	// noTenant is true if the registry will not act, so that there is nothing to wait for.
	noTenant bool
}

// labels returns the labels before the edit, or those of a namespace that was just made.
func (e edit) labels() labels.Set {
	if e.namespace == nil {
		return labels.Set{corev1.LabelMetadataName: e.name}
	}
	return e.namespace.Labels
}

func (e *edit) apply(ctx context.Context, namespaces remote.Namespaces, dryRun bool) (err error) {
	written := e.namespace
	if e.create {
		written, err = namespaces.Create(ctx, e.name, e.change.Set, dryRun)
	} else if !e.change.Empty() {
		written, err = namespaces.Relabel(ctx, e.namespace, e.change, dryRun)
	}
	if err == nil && !dryRun {
		e.namespace = written
	}
	return err
}

// shownBy tells a record that follows from the edit from one that was as wanted before it.
func (e edit) shownBy(record *nsregistryv1.NamespaceRecord) bool {
	if record.GetUid() != string(e.namespace.UID) {
		return false
	}
	for name, part := range record.GetParts() {
		if strings.HasPrefix(name, provisioningPrefix) && part.GetState() == nsregistryv1.PartState_PART_STATE_REGISTERING {
			return false
		}
	}
	// A record leaves out labels that are too large to send.
	return len(record.GetLabels()) == 0 || e.change.Without(record.GetLabels()).Empty()
}

func (e edit) summary(dryRun bool) string {
	line := "namespace/" + e.name
	switch {
	case e.create && e.change.Empty():
		line += " created"
	case e.create:
		line += fmt.Sprintf(" created with %s", e.change)
	case e.change.Empty():
		line += " unchanged"
	default:
		line += fmt.Sprintf(" labelled %s", e.change)
	}
	if dryRun {
		line += " (dry run)"
	}
	return line
}

func (e edit) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Name         string            `json:"name"`
		Create       bool              `json:"create"`
		SetLabels    map[string]string `json:"setLabels"`
		RemoveLabels []string          `json:"removeLabels"`
		Effect       string            `json:"effect"`
	}{e.name, e.create, labels.Merge(e.change.Set, nil), append([]string{}, e.change.Remove...), e.effect})
}
