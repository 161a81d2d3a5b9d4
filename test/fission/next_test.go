//go:build fission

package fission_test

import (
	"encoding/json"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// whatNextAdds uses the kinds and components that came after 1.27, in one tenant.
func whatNextAdds(s *scenario) {
	if fissionVersion != fission.Next {
		s.Skip("it needs FISSION_VERSION=next")
	}
	var report doctor.Report
	require.NoError(s, json.Unmarshal([]byte(run(s, *cli, "doctor", "-o", "json")), &report))
	assert.Equal(s, "next", report.FissionVersion)
	for _, finding := range report.Findings {
		assert.NotContains(s, []doctor.Topic{doctor.TopicRights, doctor.TopicGuardedFields, doctor.TopicValues}, finding.Topic, finding.Problem)
	}

	d := newTeam(s, "next")
	n := d.tenant
	in := func(args ...string) { kubectl(s, append(args, "--namespace", string(n))...) }
	await := func(object, state string) { in("wait", object, "--for", state, "--timeout", cluster.Patience.String()) }
	d.createEnvironment("main", "--image fission-test:"+*version)
	d.fission("pkg create --name hello --env main --code %s", d.writeFile(n.answer()))
	d.fission("fn create --name hello --pkg hello --versioning auto")
	await("functionversion/hello-v1", "create")
	d.fission("alias create --name live --function hello --version hello-v1")
	d.fission("route create --name live --function hello --function-alias live --method GET --url %s", n.path("live"))
	d.await(n.answer(), "fn test --name hello --alias live")
	assert.Contains(s, d.refused("fn test --name hello"), "has no route of its own")

	n.apply(s, "next-objects.yaml")
	await("workflowrun/once", "jsonpath={.status.phase}=Succeeded")
	await("messagequeuetrigger/orders", "condition=BindingReady")
	await("function/stateful", "jsonpath={.metadata.finalizers[0]}=fission.io/state-cleanup")

	n.label(s, config.LabelSuspended, new("true"))
	rig.Await(s, "the pods of "+string(n)+" to go", func() error { return n.checkNoPods(s) })
	n.label(s, config.LabelSuspended, nil)
	n.awaitRoute(s, "live")

	// These two have finalizers. The version stays, since Fission's webhook must agree to its deletion.
	in("delete", "workflowrun/once", "function/stateful", "--timeout", cluster.Patience.String())
	kubectl(s, "delete", "namespace", string(n), "--timeout", cluster.Patience.String())
}
