package inject

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
)

// Patch is a JSON patch (RFC 6902). It is built step by step instead of from a
// changed copy of the pod, so that fields newer than our types survive.
type Patch []operation

type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// patcher collects operations, and the first error.
type patcher struct {
	patch Patch
	err   error
}

func record[T any](p *patcher, op, path string, value T) {
	encoded, err := json.Marshal(value)
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("encode %s: %w", path, err)
	}
	p.patch = append(p.patch, operation{Op: op, Path: path, Value: encoded})
}

// upsert makes the list at path, which now holds have, hold each of want. An
// item replaces all those with its key, since the last duplicate would win.
func upsert[T any](p *patcher, path string, have []T, key func(T) string, want ...T) {
	if len(have) == 0 && len(want) > 0 {
		record(p, "add", path, want)
		return
	}
	for _, item := range want {
		sameKey := func(other T) bool { return key(other) == key(item) }
		if !slices.ContainsFunc(have, sameKey) {
			record(p, "add", path+"/-", item)
		}
		for i, old := range have {
			if sameKey(old) && !equality.Semantic.DeepEqual(old, item) {
				record(p, "replace", fmt.Sprintf("%s/%d", path, i), item)
			}
		}
	}
}
