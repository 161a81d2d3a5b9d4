package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func TestStatusShowsEveryInstanceAndWhatNeedsAttention(t *testing.T) {
	o := overview{
		summary: &nsregistryv1.GetSummaryResponse{
			TotalNamespaces:   9,
			PhaseCounts:       map[string]int32{"failed": 3, "active": 6},
			SourceCounts:      map[string]int32{"watcher": 8, "env": 1},
			MissingComponents: []string{"buildermgr"},
			HeldRemovals:      []string{"a", "b", "c", "d", "e", "f"},
			HeldRemovalCount:  6,
		},
		instances: &nsregistryv1.ListSubscribersResponse{
			Components: []*nsregistryv1.Component{
				{Name: "buildermgr", Required: true}, {Name: "executor", Required: true}, {Name: "router", Required: true}, {Name: "timer"},
			},
			Subscribers: []*nsregistryv1.Subscriber{
				{Component: "buildermgr", Instance: "grpcurl", Observer: true, Synced: true, Held: 9, ConnectedAt: ago(time.Second)},
				{Component: "executor", Instance: "e-1", Synced: true, Held: 9, ConnectedAt: ago(time.Hour)},
				{Component: "executor", Instance: "e-2", Held: 2, Pending: 7, ConnectedAt: ago(-time.Minute)},
				{Component: "router", Instance: "r-1", Synced: true, Held: 9, Failed: 3, ConnectedAt: ago(time.Hour)},
				{Component: "router", Instance: "r-2", Synced: true, Held: 9, Pending: 1, TimedOut: true, ConnectedAt: ago(time.Hour)},
			},
		},
		failed: []*nsregistryv1.NamespaceRecord{record("team-c", failed, parts{"executor": donePart(), "router": failedPart("no")})},
	}
	assert.Equal(t, `
Namespaces:  9 (6 active, 3 failed)
Sources:     1 env, 8 watcher

COMPONENT    INSTANCE   STATE             HOLDS   PENDING   FAILED   AGE
buildermgr   grpcurl    Observer          9       0         0        1s
buildermgr   <none>     Absent            -       -         -        -
executor     e-1        Synced            9       0         0        60m
executor     e-2        Syncing           2       7         0        0s
router       r-1        Failing           9       0         3        60m
router       r-2        TimedOut          9       1         0        60m
timer        <none>     Absent,Optional   -       -         -        -

Needs attention:
  buildermgr is not connected, so no new namespace can become active.
  router instance r-2 has stopped answering. Read its log, or restart it.
  team-c has failed in router:
    nsregistry describe team-c
  2 more failed:
    nsregistry list --phase failed
  The removal of a, b, c, d, e and 1 more awaits approval:
    nsregistry approve-removals --all --dry-run
`, printed(func(out *Terminal) { o.print(out, now) }))
}

func TestDescribeShowsProgressPartsAndTheNextStep(t *testing.T) {
	r := record("team-c", failed, parts{
		partAccess: donePart(), partProfile: donePart(),
		"buildermgr.env": failedPart("cannot list"), "buildermgr.pkg": failedPart("cannot list"),
		"executor": pendingPart("e-1", "e-2"), "router": coded(pendingPart("router"), nsregistryv1.ReasonCode_REASON_CODE_NO_INSTANCE),
	})
	r.Reason, r.Labels = "buildermgr.env failed", map[string]string{"tier": "small", "fission.io/managed": "true"}
	assert.Equal(t, `
Name:      team-c
Phase:     Failed
Reason:    buildermgr.env failed
Source:    watcher
UID:       uid-team-c
Labels:    fission.io/managed=true
           tier=small
Updated:   60s ago

✓ created → ✓ access → ✓ profile → ✗ control plane

PART                   STATE         AGE   DETAIL
provisioning.access    Active        5m
provisioning.profile   Active        5m
buildermgr.env         Failed        60s   cannot list
buildermgr.pkg         Failed        60s   cannot list
executor               Registering   60s   waiting for e-1, e-2
router                 Registering   60s   no instance of router is connected

Next step:
  Fix the cause; the log of buildermgr may say more. It is retried anyway, but to retry now:
    nsregistry resync team-c --component buildermgr
  Start what is not connected, or read in its log why it cannot connect. Then check:
    nsregistry status
`, printed(func(out *Terminal) {
		printDescription(out, description{GetNamespaceResponse: &nsregistryv1.GetNamespaceResponse{Namespace: r}}, now)
	}))
}

func TestAnInstanceIsNotBlamedBeforeItIsAsked(t *testing.T) {
	r := record("a", failed, parts{partAccess: failedPart("refused"), "router": pendingPart("r-1")})
	assert.Equal(t, "waiting for provisioning", partDetail(r, "router"))
	r.Parts[partAccess] = donePart()
	assert.Equal(t, "waiting for r-1", partDetail(r, "router"))
}

func TestNextStepFitsTheState(t *testing.T) {
	held := record("a", active, nil)
	held.RemovalHeld = true
	missing := record("a", nsregistryv1.Phase_PHASE_DISCOVERED, nil)
	missing.Uid = ""

	for name, c := range map[string]struct {
		record   *nsregistryv1.NamespaceRecord
		commands []string
	}{
		"active":         {record("a", active, parts{"router": donePart()}), nil},
		"held":           {held, []string{"nsregistry approve-removals a"}},
		"missing static": {missing, []string{"kubectl create namespace a"}},
		"under way":      {record("a", registering, parts{"router": pendingPart("r-1")}), []string{"nsregistry wait a"}},
		"leaving":        {record("a", leaving, parts{"router": pendingPart("r-1")}), []string{"nsregistry wait --for removed a"}},
		"denied":         {record("a", failed, parts{partAccess: failedPart("is forbidden: ValidatingAdmissionPolicy")}), []string{"nsregistry resync a"}},
		"suspended":      {record("a", nsregistryv1.Phase_PHASE_SUSPENDED, nil), []string{"nsregistry resume a"}},
		"an instance named like its component": {
			record("a", registering, parts{"router": coded(pendingPart("router"), nsregistryv1.ReasonCode_REASON_CODE_AWAITING_ACK)}),
			[]string{"nsregistry wait a"},
		},
		"refused, in any words": {
			record("a", failed, parts{partAccess: coded(failedPart("no"), nsregistryv1.ReasonCode_REASON_CODE_PERMISSION_MISSING)}),
			[]string{"nsregistry doctor", "nsregistry resync a"},
		},
		"a webhook that quotes RBAC": {
			record("a", failed, parts{partAccess: coded(failedPart(`roles is forbidden: User "x" cannot create`), nsregistryv1.ReasonCode_REASON_CODE_ADMISSION_REFUSED)}),
			[]string{"nsregistry resync a"},
		},
		"a component's error, in any words": {
			record("a", failed, parts{"router": coded(failedPart("403"), nsregistryv1.ReasonCode_REASON_CODE_COMPONENT_FAILED)}),
			[]string{"nsregistry doctor", "nsregistry resync a --component router"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var commands []string
			for _, step := range nextSteps(c.record) {
				commands = append(commands, step.command)
			}
			assert.Equal(t, c.commands, commands)
		})
	}
}

func TestTerminalGetsColourAndFittedText(t *testing.T) {
	const long = "one two three four five six seven eight nine"
	var out strings.Builder
	table := (&Terminal{w: &out, columns: 33, color: true}).Table("STATE", "DETAIL")
	table.Row(Span{"Failed", Red}, Plain(long))
	table.Row(Plain("x"), Plain(strings.Repeat("y", 25)))
	table.Flush()
	table.fit = clip
	table.Row(Plain("x"), Plain(long))
	table.Flush()
	assert.Equal(t, []string{
		"STATE    DETAIL",
		"\x1b[31mFailed\x1b[0m   one two three four five",
		"         six seven eight nine",
		"x        yyyyyyyyyyyyyyyyyyyyyyyy",
		"         y",
		"x        one two three four five…",
		"",
	}, strings.Split(out.String(), "\n"))
}

func TestProgressIsDrawnOnlyOnATerminalAndErased(t *testing.T) {
	draw := func(out *Terminal) {
		out.showTransient("0/2 and much more than fits")
		out.showTransient("1/2")
		out.Linef("done")
	}
	assert.Equal(t, "\ndone\n", printed(draw))

	var out strings.Builder
	draw(&Terminal{w: &out, columns: 11})
	assert.Equal(t, "0/2 and…\r\x1b[K1/2\r\x1b[Kdone\n", out.String())
}
