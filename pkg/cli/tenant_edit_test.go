package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fission-nsregistry/nsregistry/pkg/relabel"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func TestAnEditIsNotDoneUntilTheRecordShowsIt(t *testing.T) {
	labelled := func(uid, tier string, profile *nsregistryv1.Part) *nsregistryv1.NamespaceRecord {
		r := record("a", active, parts{partProfile: profile})
		r.Uid, r.Labels = uid, map[string]string{"tier": tier}
		return r
	}
	e := edit{name: "a", namespace: &corev1.Namespace{}, change: relabel.Change{Set: map[string]string{"tier": "large"}}}
	e.namespace.UID = "new"

	assert.False(t, e.shownBy(labelled("old", "large", donePart())), "an earlier namespace of that name")
	assert.False(t, e.shownBy(labelled("new", "small", donePart())), "the labels before the edit")
	assert.False(t, e.shownBy(labelled("new", "large", pendingPart())), "the new profile is being written")
	assert.True(t, e.shownBy(labelled("new", "large", donePart())))
}
