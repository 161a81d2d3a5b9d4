package inject

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	jsonpatch "github.com/evanphx/json-patch/v5"
	yamlv3 "go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// podFields says where each kind keeps the metadata and spec of its pods.
var podFields = map[schema.GroupKind][]string{
	{Kind: "Pod"}:                        {},
	{Kind: "ReplicationController"}:      {"spec", "template"},
	{Group: "apps", Kind: "Deployment"}:  {"spec", "template"},
	{Group: "apps", Kind: "DaemonSet"}:   {"spec", "template"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"spec", "template"},
	{Group: "apps", Kind: "StatefulSet"}: {"spec", "template"},
	{Group: "batch", Kind: "Job"}:        {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}:    {"spec", "jobTemplate", "spec", "template"},
}

var (
	// documentStart matches the marker that begins a YAML document.
	documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)
	// header matches that marker and the comments before a document's content.
	header = regexp.MustCompile(`\A(---[ \t]*(#.*)?\r?\n)?([ \t]*(#.*)?\r?\n)*`)
)

// Workload is an object of a manifest that runs pods.
type Workload struct {
	Kind, Name, Namespace, Account string
	// Component is empty unless the settings select its pods.
	Component string
}

// Manifest injects the workloads of a YAML or JSON manifest, and lists them all.
// A document that needs no change is kept byte for byte. One that names no
// namespace counts as being in Fission's.
func (s Settings) Manifest(manifest []byte) (injected []byte, workloads []Workload, err error) {
	line := 1
	for _, document := range splitDocuments(manifest) {
		result, found, err := s.document(document)
		if err != nil {
			return nil, nil, fmt.Errorf("the document that starts on line %d: %w", line, err)
		}
		injected, workloads = append(injected, result...), append(workloads, found...)
		line += bytes.Count(document, []byte("\n"))
	}
	return injected, workloads, nil
}

// splitDocuments returns pieces that add up to the manifest.
func splitDocuments(manifest []byte) (documents [][]byte) {
	start := 0
	for _, marker := range documentStart.FindAllIndex(manifest, -1) {
		documents, start = append(documents, manifest[start:marker[0]]), marker[0]
	}
	return append(documents, manifest[start:])
}

func (s Settings) document(document []byte) ([]byte, []Workload, error) {
	if isObject, err := holdsObject(document); err != nil || !isObject {
		return document, nil, err
	}
	original, err := yaml.YAMLToJSON(document)
	if err != nil {
		return nil, nil, err
	}
	var object unstructured.Unstructured
	if err := utiljson.Unmarshal(original, &object.Object); err != nil {
		return nil, nil, err
	}
	patch, workloads, err := s.objectPatch("", &object)
	if err != nil || len(patch) == 0 {
		return document, workloads, err
	}
	changed, err := patch.apply(original)
	if err != nil {
		return nil, nil, err
	}
	content, err := yaml.JSONToYAML(changed)
	if err != nil {
		return nil, nil, err
	}
	head := header.Find(document)
	if len(head) == 0 && documentStart.Match(document) {
		head = []byte("---\n")
	}
	return append(bytes.Clone(head), content...), workloads, nil
}

// holdsObject reads the whole document, since YAMLToJSON would silently drop
// whatever follows the first value.
func holdsObject(document []byte) (bool, error) {
	decoder := yamlv3.NewDecoder(bytes.NewReader(document))
	var first, second yamlv3.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if !errors.Is(decoder.Decode(&second), io.EOF) {
		return false, errors.New("more follows its first value; put a line of --- between documents")
	}
	return first.Content[0].Kind == yamlv3.MappingNode, nil
}

// objectPatch patches the object at a JSON pointer: a workload, or a list that holds some.
func (s Settings) objectPatch(pointer string, object *unstructured.Unstructured) (patch Patch, workloads []Workload, err error) {
	if items, isList := object.Object["items"].([]any); isList {
		for i, item := range items {
			content, _ := item.(map[string]any)
			more, found, err := s.objectPatch(fmt.Sprintf("%s/items/%d", pointer, i), &unstructured.Unstructured{Object: content})
			if err != nil {
				return nil, nil, err
			}
			patch, workloads = append(patch, more...), append(workloads, found...)
		}
		return patch, workloads, nil
	}
	fields, runsPods := podFields[object.GroupVersionKind().GroupKind()]
	if !runsPods {
		return nil, nil, nil
	}
	// A template that cannot be read is an error only in a workload of ours.
	raw, _, _ := unstructured.NestedFieldNoCopy(object.Object, fields...)
	template, _ := raw.(map[string]any)
	workload := Workload{Kind: object.GetKind(), Name: object.GetName(), Namespace: object.GetNamespace(), Account: accountIn(template)}
	if workload.Namespace == "" || workload.Namespace == s.Install.FissionNamespace {
		workload.Component = s.Components[workload.Account]
	}
	if workload.Component == "" {
		return nil, []Workload{workload}, nil
	}

	var pod corev1.PodTemplateSpec
	if err = convert(template, &pod); err == nil {
		patch, err = s.patch(&pod, replaceSidecar)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s %q: %w", workload.Kind, workload.Name, err)
	}
	for _, field := range fields {
		pointer += "/" + field
	}
	for i := range patch {
		patch[i].Path = pointer + patch[i].Path
	}
	return patch, []Workload{workload}, nil
}

func accountIn(template map[string]any) string {
	if account, _, _ := unstructured.NestedString(template, "spec", "serviceAccountName"); account != "" {
		return account
	}
	account, _, _ := unstructured.NestedString(template, "spec", "serviceAccount")
	return account
}

// convert goes through JSON, whose errors name the field.
func convert(template map[string]any, pod *corev1.PodTemplateSpec) error {
	encoded, err := json.Marshal(template)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(encoded, pod)
}

func (p Patch) apply(document []byte) ([]byte, error) {
	encoded, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	decoded, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	return decoded.Apply(document)
}
