//go:build fission

package fission_test

import (
	"encoding/json"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/fission-nsregistry/nsregistry/test/fission/protocol"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// toPod addresses port 8888 of a pod through the API server, since the tests may run outside the cluster's network.
func toPod(request *rest.Request, namespace, pod, path string) *rest.Request {
	return request.Namespace(namespace).Resource("pods").Name(pod + ":8888").SubResource("proxy").Suffix(path)
}

func getFrom[T protocol.Record | int](t rig.T, program, path string) T {
	t.Helper()
	page, err := toPod(plane.Client.CoreV1().RESTClient().Get(), testNamespace, program, path).DoRaw(t.Context())
	rig.Must(t, err)
	var value T
	rig.Must(t, json.Unmarshal(page, &value))
	return value
}

func putTo[T []protocol.Target | protocol.Fault](t rig.T, program, path string, value T) {
	t.Helper()
	body, err := json.Marshal(value)
	rig.Must(t, err)
	_, err = toPod(plane.Client.CoreV1().RESTClient().Put(), testNamespace, program, path).Body(body).DoRaw(t.Context())
	rig.Must(t, err)
}

func callerRecord(t rig.T) protocol.Record { return getFrom[protocol.Record](t, "caller", "record") }

func startFault(t rig.T, fault protocol.Fault) { putTo(t, "apiproxy", "fault", fault) }

func endFault(t rig.T) { startFault(t, protocol.Fault{}) }

// faultedRequests counts the requests that have met the present fault.
func faultedRequests(t rig.T) int { return getFrom[int](t, "apiproxy", "requests") }

// awaitAnswers waits until the caller has begun and finished a good call of each target.
func awaitAnswers(t rig.T) {
	t.Helper()
	before := callerRecord(t)
	rig.Await(t, "the residents' functions to answer", func() error {
		now := callerRecord(t)
		for _, target := range targets() {
			if now.Answered[target.URL] < before.Answered[target.URL]+2 {
				return fmt.Errorf("%s has not", target.URL)
			}
		}
		return nil
	})
}
