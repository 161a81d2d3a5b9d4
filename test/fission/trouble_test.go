//go:build fission

package fission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/diagnose"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/top"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func decode[T any](p person, args ...string) (document T) {
	p.Helper()
	result := p.nsregistry(append(args, "--output", "json")...)
	require.Zero(p, result.Code, result.Stderr)
	require.NoError(p, json.Unmarshal([]byte(result.Stdout), &document))
	return document
}

// awaitCause returns the function's one problem, once it has that cause.
func (d developer) awaitCause(function string, cause diagnose.Cause) (problem diagnose.Problem) {
	d.Helper()
	rig.Await(d, fmt.Sprintf("describe to give %s for %s", cause, function), func() error {
		problems := d.problemsOf(function)
		if len(problems) != 1 || problems[0].Cause != cause {
			return fmt.Errorf("it gives %+v", problems)
		}
		problem = problems[0]
		return nil
	})
	return problem
}

func (d developer) problemsOf(function string) []diagnose.Problem {
	report := decode[diagnose.Report](d.person, "describe", string(d.tenant))
	require.Empty(d, report.Unchecked)
	return slices.DeleteFunc(report.Problems, func(p diagnose.Problem) bool { return p.Function != function })
}

// follow runs the command that describe suggests.
func (d developer) follow(problem diagnose.Problem) string {
	d.Helper()
	command := strings.NewReplacer("nsregistry exec "+string(d.tenant)+" -- ", "", "kubectl", rig.Tool(d, "kubectl")).Replace(problem.Command)
	result := d.nsregistry("exec", string(d.tenant), "--", "sh", "-c", command)
	return result.Stdout + result.Stderr
}

func brokenFunctionsAreExplained(s *scenario) {
	d := newTeam(s, "broken")
	name, image, code := string(d.tenant), "fission-test:"+*version, d.writeFile("fine")
	defer kubectl(s, "delete", "namespace", name, "--wait=false")
	d.createEnvironment("main", "--image "+image+" --builder "+image+" --buildcmd build")
	d.createEnvironment("no-image", "--image localhost/absent:1")
	d.createEnvironment("crash", "--image "+image+" --runtime-env CRASH=true")
	d.createEnvironment("absent", "--image localhost/absent:1")
	for _, environment := range []string{"main", "no-image", "crash", "absent"} {
		d.fission("fn create --name on-%[1]s --env %[1]s --code %s", environment, code)
	}
	d.fission("env delete --name absent --force")
	d.fission("pkg create --name bad --env main --sourcearchive %s", writeArchive(s, "not-the-source", "", 0))
	d.fission("fn create --name unbuilt --pkg bad")
	kubectl(s, "create", "secret", "generic", "password", "--namespace", name)
	d.fission("fn create --name secretive --env main --secret password --code %s", code)
	kubectl(s, "delete", "secret", "password", "--namespace", name)

	assert.Contains(s, d.awaitCause("on-absent", diagnose.EnvironmentMissing).Command, "fission env create --name absent")
	assert.Contains(s, d.awaitCause("secretive", diagnose.SecretMissing).Command, "create secret generic password")
	assert.Contains(s, d.awaitCause("on-no-image", diagnose.ImageMissing).Message, "localhost/absent:1")
	rig.Await(s, "the suggested command to show the crash", func() error {
		if log := d.follow(d.awaitCause("on-crash", diagnose.PodCrashing)); !strings.Contains(log, "told to crash") {
			return fmt.Errorf("it shows %s", log)
		}
		return nil
	})
	failed := d.awaitCause("unbuilt", diagnose.BuildFailed)
	assert.Contains(s, failed.Message, "/packages/bad-", "the builder's own words")
	assert.Contains(s, d.follow(failed), "/packages/bad-")
	assert.Empty(s, d.problemsOf("on-main"))

	kubectl(s, "create", "quota", "small", "--hard", "pods=1", "--namespace", name)
	d.createEnvironment("late", "--image "+image)
	d.fission("fn create --name on-late --env late --code %s", code)
	assert.Contains(s, d.awaitCause("on-late", diagnose.QuotaExhausted).Message, "pods")

	described := d.nsregistry("describe", name).Stdout
	s.Log(described)
	assert.Regexp(s, `(?m)^URL prefix: +`+d.tenant.path("")+`$`, described)
	assert.Regexp(s, `(?m)^pods +\d \(full\) +1$`, described)
	assert.NotContains(s, described, "on-main")

	ranked := decode[top.Report](newOnCall(s), "top", "--sort", "unready").Tenants[0]
	assert.Equal(s, name, ranked.Name)
	assert.Greater(s, *ranked.QuotaPercent, 100.0)

	d.tenant.label(s, config.LabelSuspended, new("true"))
	d.tenant.awaitCondition(s, corev1.ConditionFalse)
	assert.Equal(s, "nsregistry resume "+name, d.awaitCause("on-main", diagnose.TenantSuspended).Command)
}

// newOnCall has only the chart's two roles for top.
func newOnCall(s *scenario) person {
	name := "on-call-" + rand.String(5)
	p := newPerson(s, name)
	p.bind("create clusterrolebinding " + name + " --clusterrole nsregistry-top")
	p.bind("create rolebinding " + name + " --role nsregistry-top --namespace " + fissionNamespace)
	return p
}

// topFindsAFlood floods the resident that would otherwise come second. Both get about ten calls a second anyway.
func topFindsAFlood(s *scenario) {
	onCall, flooded := newOnCall(s), residents[1]
	ctx, stop := context.WithCancel(s.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for _, router := range componentPods(s, "router") {
		callers.Go(func() {
			for ctx.Err() == nil {
				toPod(plane.Client.CoreV1().RESTClient().Get(), fissionNamespace, router.Name, flooded.path("newdeploy")).Do(ctx)
			}
		})
	}

	report := decode[top.Report](onCall, "top")
	require.Empty(s, report.Gaps)
	head, next := report.Tenants[0], report.Tenants[1]
	assert.Equal(s, []string{string(flooded.tenant), string(residents[0].tenant)}, []string{head.Name, next.Name})
	assert.Greater(s, *head.CallsPerSecond, 2**next.CallsPerSecond)
	assert.InDelta(s, 10, *next.CallsPerSecond, 7)
	assert.Zero(s, *head.ErrorsPerSecond)
	assert.GreaterOrEqual(s, *head.Pods, 2.0)

	table := onCall.nsregistry("top", "--limit", "2").Stdout
	s.Log(table)
	assert.Regexp(s, `^TENANT .*\n`+string(flooded.tenant)+` +Active `, table)
	stop()

	// The executor may have restarted since the residents' own cold starts.
	cold := "cold-" + rand.String(5)
	flooded.addFunction(s, cold, "poolmgr", "hello")
	flooded.awaitRoute(s, cold)
	tenants := decode[top.Report](onCall, "top").Tenants
	at := slices.IndexFunc(tenants, func(row top.Row) bool { return row.Name == head.Name })
	assert.Greater(s, *tenants[at].ColdStarts, *head.ColdStarts)
}
