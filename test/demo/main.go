// Command demo starts a local control plane, the registry and three components,
// takes a tenant through its life, and stays up for experiments until Ctrl-C.
package main

import (
	"fmt"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// The chart's half-minute waits would make a dull demo.
const values = "removal: {grace: 2s, revokeDelay: 1s}"

func main() { rig.Main(run) }

func run(t rig.T) {
	fmt.Println("Building nsregistry and the example component (minutes, the first time)")
	binary := rig.Binary(t, rig.RegistryProgram)
	rig.Binary(t, rig.ComponentProgram)

	fmt.Println("Starting a Kubernetes control plane on 127.0.0.1, and installing the chart")
	in := rig.New(t, cluster.Options{NoAudit: true}).Install(t, rig.Options{Stock: true, Values: values})

	fmt.Println("Starting the registry, buildermgr, executor and router, each under its own ServiceAccount")
	registry := in.Serve()
	var components []*rig.Component
	for _, name := range rig.Required() {
		components = append(components, in.StartComponent(name, "--list=", "--watch=functions.v1.fission.io"))
	}
	in.AwaitActive(in.Static)
	story := &story{t: t, in: in, components: components, seen: map[*rig.Component]int{}, phases: map[string]nsregistryv1.Phase{}}
	story.skip()

	for _, name := range []string{"team-a", "team-b"} {
		createFunction(t, in, in.Unlabelled(name), "hello")
	}
	fmt.Println("\nThe namespaces team-a and team-b each have a Function, which no component can see.")

	fmt.Printf("\n$ kubectl label namespace team-a %s=true\n", in.LabelKey)
	in.Label("team-a")
	story.tell("team-a", "object-added", rig.Active)

	fmt.Printf("\n$ kubectl label namespace team-b %s=true\n", in.LabelKey)
	in.Label("team-b")
	story.tell("team-b", "object-added", rig.Active)

	fmt.Printf("\n$ kubectl label namespace team-b %s-\n", in.LabelKey)
	in.Unlabel("team-b")
	story.tell("team-b", "object-deleted", rig.Removed)

	printSuggestions(t, in, binary)
	fmt.Printf("\nThe registry logs to %s.\nWhat happens next is shown here. Ctrl-C stops everything.\n\n", registry.LogFile)
	story.follow()
}

func createFunction(t rig.T, in *rig.Install, namespace, name string) {
	function, err := cluster.Parse([]byte("{apiVersion: fission.io/v1, kind: Function, metadata: {name: " + name + "}}"))
	rig.Must(t, err)
	rig.Must(t, in.Cluster.Apply(t.Context(), namespace, function))
}
