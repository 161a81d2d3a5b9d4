//go:build fission

package fission_test

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/doctor"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/move"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

func newJourney(t *testing.T, helm3 bool) *journey {
	t.Helper()
	j := &journey{T: t, dir: t.TempDir()}
	links := map[string]string{"helm": rig.Tool(t, "helm"), "kubectl": rig.Tool(t, "kubectl"), "nsregistry": *cli, "deploy": filepath.Join(*checkout, "deploy")}
	if helm3 {
		links["helm"] = *olderHelm
	}
	for name, path := range links {
		require.NoError(t, os.Symlink(path, filepath.Join(j.dir, name)))
	}
	return j
}

var publishedChart = regexp.MustCompile(`fission-all --repo \S+ --version \S+`)

// command takes a script as the docs or the CLI give it. It only names Fission's chart and the image under test.
func (j *journey) command(ctx context.Context, script string) *exec.Cmd {
	script = publishedChart.ReplaceAllLiteralString(script, *fissionChart)
	script = strings.ReplaceAll(script, " deploy/helm/nsregistry ", " deploy/helm/nsregistry --set image.tag="+*version+" ")
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = j.dir, append(proc.Environ(), "KUBECONFIG="+*kubeconfig, "PATH="+j.dir+":"+os.Getenv("PATH"))
	return cmd
}

func (j *journey) try(script string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(j.Context(), commandTimeout)
	defer cancel()
	var out, notes strings.Builder
	cmd := j.command(ctx, script)
	cmd.Stdout, cmd.Stderr = &out, &notes
	err = cmd.Run()
	return out.String(), notes.String(), err
}

func (j *journey) shell(script string) string {
	j.Helper()
	stdout, stderr, err := j.try(script)
	require.NoError(j, err, "%s\n%s%s", script, stdout, stderr)
	return stdout
}

// logged is shell for the operator's own commands, whose times explain a lost call.
func (j *journey) logged(script string) string {
	j.Helper()
	j.Logf("%s $ %s", clock(time.Now()), script)
	return j.shell(script)
}

// refused returns the message of a command that must fail.
func (j *journey) refused(script string) string {
	j.Helper()
	stdout, stderr, err := j.try(script)
	require.Error(j, err, "%s\n%s%s", script, stdout, stderr)
	return stderr
}

// interrupt kills a command once it has begun a second step, unless it ends before.
func (j *journey) interrupt(script string) {
	j.Helper()
	ctx, kill := context.WithTimeout(j.Context(), commandTimeout)
	defer kill()
	cmd := j.command(ctx, "exec "+script)
	progress, err := cmd.StderrPipe()
	require.NoError(j, err)
	require.NoError(j, cmd.Start())
	for lines, seen := bufio.NewScanner(progress), 0; seen < 2 && lines.Scan(); seen++ {
		j.Logf("%s %s", clock(time.Now()), lines.Text())
	}
	kill()
	_ = cmd.Wait() // The run that follows shows any error again.
}

// move runs migrate or eject and each command that it prints, and returns them all in order.
func (j *journey) move(command string) []string {
	j.Helper()
	var ran []string
	for range 4 {
		var result move.Result
		j.interrupt(command)
		require.NoError(j, json.Unmarshal([]byte(j.logged(command+" -o json")), &result))
		j.Logf("steps:\n%s", strings.Join(result.Steps, "\n"))
		if ran = append(ran, strings.Split(command, " --")[0]); result.Next != "" {
			ran = append(ran, result.Next)
			j.logged(result.Next)
		}
		if result.Done {
			return ran
		}
	}
	j.Fatalf("it does not end: %q", ran)
	return nil
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)\n *```")

// documented returns the scripts of a page, without their indentation, and for the Fission under test.
func (j *journey) documented(page string) []string {
	j.Helper()
	text, err := os.ReadFile(filepath.Join(*checkout, "docs", page))
	require.NoError(j, err)
	ours := strings.ReplaceAll(string(text), "fission.version="+fission.Newest.String(), "fission.version="+fissionVersion.String())
	if fissionVersion == fission.Next { // It adopts by default, so migrate need not ask for that.
		ours = strings.ReplaceAll(ours, "executor.adoptExistingResources=true,", "")
	}
	var scripts []string
	for _, block := range shellBlock.FindAllStringSubmatch(ours, -1) {
		scripts = append(scripts, strings.TrimSpace(strings.ReplaceAll(block[1], "\n   ", "\n")))
	}
	return scripts
}

// finding returns doctor's finding on a topic, or the zero value, and whether doctor passed.
func (j *journey) finding(topic doctor.Topic) (found doctor.Finding, passed bool) {
	j.Helper()
	stdout, stderr, err := j.try("nsregistry doctor -o json")
	var report doctor.Report
	require.NoError(j, json.Unmarshal([]byte(stdout), &report), stderr)
	for _, finding := range report.Findings {
		if finding.Topic == topic {
			found = finding
		}
	}
	return found, err == nil
}

// followDoctor runs the commands of a finding until it is gone.
func (j *journey) followDoctor(topic doctor.Topic) {
	j.Helper()
	for deadline := time.Now().Add(commandTimeout); ; time.Sleep(2 * time.Second) {
		finding, _ := j.finding(topic)
		if finding.Topic == "" {
			return
		}
		require.True(j, time.Now().Before(deadline), finding.Problem)
		for _, command := range finding.Commands {
			// A pod may have gone since doctor named it.
			j.logged(strings.Replace(command, " delete pod ", " delete pod --ignore-not-found ", 1))
		}
	}
}
