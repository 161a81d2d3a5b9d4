//go:build fission

package fission_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/cluster"
	"github.com/fission-nsregistry/nsregistry/test/proc"
	"github.com/fission-nsregistry/nsregistry/test/rig"
)

// person runs commands with the rights of one account.
type person struct {
	*scenario

	account    cluster.Account
	kubeconfig string
	// folder is the person's TMPDIR.
	folder string
}

func newPerson(s *scenario, name string) person {
	p := person{scenario: s, account: cluster.Account{Namespace: testNamespace, Name: name}, folder: s.TempDir()}
	var err error
	p.kubeconfig, err = plane.KubeconfigFor(s.Context(), p.account)
	require.NoError(s, err)
	return p
}

// bind takes the start of a command such as "create rolebinding NAME --role ROLE".
func (p person) bind(command string) {
	kubectl(p, append(strings.Fields(command), "--serviceaccount", p.account.Namespace+":"+p.account.Name)...)
	require.NoError(p, plane.AwaitRBAC(p.Context()))
}

func (p person) nsregistry(args ...string) rig.Result {
	p.Helper()
	return rig.Run(p, proc.Command{Path: rig.Binary(p, rig.RegistryProgram), Args: args, Env: []string{
		"KUBECONFIG=" + p.kubeconfig, "TMPDIR=" + p.folder, "PATH=" + filepath.Dir(*fissionCLI) + ":" + os.Getenv("PATH"),
	}})
}

// developer has the role edit in one tenant. Only the one named "developer" is among developers.subjects.
type developer struct {
	person

	tenant tenant
}

func newDeveloper(s *scenario, name string, n tenant) developer {
	d := developer{newPerson(s, name), n}
	d.bind(fmt.Sprintf("create rolebinding %s --namespace %s --clusterrole edit", name, n))
	return d
}

// try runs Fission's CLI. No argument may have a space in it.
func (d developer) try(format string, args ...any) rig.Result {
	d.Helper()
	return d.nsregistry(append([]string{"exec", string(d.tenant), "--", *fissionCLI}, strings.Fields(fmt.Sprintf(format, args...))...)...)
}

// fission is try for a command that must succeed.
func (d developer) fission(format string, args ...any) string {
	d.Helper()
	result := d.try(format, args...)
	require.Zero(d, result.Code, "fission %s\n%s%s", fmt.Sprintf(format, args...), result.Stdout, result.Stderr)
	return result.Stdout
}

// refused is try for a command that must fail. It returns all that was printed.
func (d developer) refused(format string, args ...any) string {
	d.Helper()
	result := d.try(format, args...)
	require.NotZero(d, result.Code, "fission %s\n%s%s", fmt.Sprintf(format, args...), result.Stdout, result.Stderr)
	return result.Stdout + result.Stderr
}

func (d developer) await(want, command string) {
	d.Helper()
	rig.Await(d, fmt.Sprintf("%q from fission %s", want, command), func() error {
		if result := d.try("%s", command); result.Code != 0 || !strings.Contains(result.Stdout, want) {
			return fmt.Errorf("it printed %s%s", result.Stdout, result.Stderr)
		}
		return nil
	})
}

func (d developer) createEnvironment(name, flags string) {
	d.Helper()
	d.fission("env create --name %s --version 3 --graceperiod 1 --poolsize 1 %s", name, flags)
}

func (d developer) writeFile(text string) string {
	path, err := plane.Group.WriteFile("code", []byte(text))
	require.NoError(d, err)
	return path
}

// newTeam onboards a tenant, and returns its developer.
func newTeam(s *scenario, prefix string) developer {
	n := newTenant(s, prefix)
	n.onboard(s)
	return newDeveloper(s, "developer", n)
}

func developerWorks(s *scenario) {
	d := newTeam(s, "team")
	image, prefix := "fission-test:"+*version, d.tenant.path("")
	d.createEnvironment("main", "--image "+image+" --builder "+image+" --buildcmd build")

	d.fission("fn create --name small --env main --code %s", d.writeFile("from a file"))
	assert.Contains(s, d.refused("fn test --name small"), "has no route of its own, and a test goes through one; to add it: "+
		"fission route create --function small --method GET --url "+prefix+"small")
	d.fission("route create --name small --function small --method GET --url %ssmall", prefix)
	d.await("from a file", "fn test --name small")
	assert.Contains(s, d.refused("fn test --name small --method POST"), "GET "+prefix+"small")
	assert.Contains(s, d.fission("fn log --name small"), "loaded a function of "+string(d.tenant))
	assert.Contains(s, d.fission("fn pods --name small"), "poolmgr-main-")
	d.fission("timer create --name hourly --function small --cron @hourly")
	assert.Contains(s, d.fission("timer list"), "hourly")

	large := writeArchive(s, "answer", "from an archive", 5<<20)
	d.fission("pkg create --name large --env main --deployarchive %s", large)
	d.fission("fn create --name large --pkg large")
	d.fission("route create --name large --function large --method POST --prefix %slarge/ --host %s.example.com", prefix, d.tenant)
	d.await("from an archive", "fn test --name large --method POST --subpath below --body text")
	downloaded := filepath.Join(s.TempDir(), "downloaded.zip")
	d.fission("pkg getdeploy --name large --output %s", downloaded)
	run(s, "cmp", large, downloaded)

	d.fission("pkg create --name built --env main --sourcearchive %s", writeArchive(s, "source", "from a build", 300<<10))
	d.await("succeeded", "pkg info --name built")
	d.fission("fn create --name built --pkg built --url %sbuilt --method GET", prefix)
	d.await("from a build", "fn test --name built")
	d.fission("pkg update --name built --sourcearchive %s", writeArchive(s, "source", "from a second build", 300<<10))
	d.await("succeeded", "pkg info --name built")

	d.worksInAShell()
	d.reachesNothingOf(residents[0])
	newDeveloper(s, "outsider", d.tenant).lacksOnlyTheServices(large)

	for _, kind := range []string{"timer", "route", "fn", "pkg", "env"} {
		for _, row := range strings.Split(strings.TrimSpace(d.fission("%s list", kind)), "\n")[1:] {
			d.fission("%s delete --name %s", kind, strings.Fields(row)[0])
		}
	}
	for _, id := range d.archives() {
		d.fission("archive delete --id %s", id)
	}
	assert.Empty(s, d.archives())
	assert.Empty(s, run(s, rig.Tool(s, "kubectl"), "get", "--namespace", string(d.tenant), "--output", "name",
		"timetriggers,httptriggers,functions,packages,environments"))
	left, err := filepath.Glob(filepath.Join(d.folder, "nsregistry*"))
	require.NoError(s, err)
	assert.Empty(s, left, "no kubeconfig outlives its command")
}

// archives returns the ids that the developer can list.
func (d developer) archives() (ids []string) {
	for word := range strings.FieldsSeq(d.fission("archive list")) {
		if strings.Contains(word, "/") {
			ids = append(ids, word)
		}
	}
	return ids
}

// worksInAShell applies a spec, which lists every kind in all namespaces, with plain commands.
func (d developer) worksInAShell() {
	const script = `set -ex
cd "$1"
cp "$2" code.zip
fission spec init
fission fn create --spec --name declared --env main --deployarchive code.zip
fission route create --spec --name declared --function declared --method GET --url "$3"
fission spec apply
until fission fn test --name declared; do sleep 0.2; done
fission spec destroy
exit 7`
	result := d.nsregistry("exec", string(d.tenant), "--", "bash", "-c", script, "bash",
		d.TempDir(), writeArchive(d, "answer", "from a spec", 300<<10), d.tenant.path("declared"))
	require.Equal(d, 7, result.Code, "%s%s", result.Stdout, result.Stderr)
	assert.Contains(d, result.Stdout, "from a spec")
	assert.NotContains(d, d.fission("fn list"), "declared")
}

func (d developer) reachesNothingOf(other *resident) {
	name := string(other.tenant)
	for _, kind := range []string{"env", "fn", "pkg", "route"} {
		listed := d.fission("%s list --all-namespaces", kind)
		assert.Contains(d, listed, string(d.tenant), kind)
		assert.NotContains(d, listed, name, kind)
	}
	assert.NotContains(d, d.fission("timer list --all-namespaces"), "every-1m")
	assert.Contains(d, d.refused("pkg getsrc --name hello --namespace %s", name), "forbidden")
	assert.Contains(d, d.refused("fn test --name poolmgr --namespace %s", name), "forbidden")

	own := d.archives()
	require.NotEmpty(d, own)
	for _, id := range own {
		assert.Contains(d, id, "/"+string(d.tenant)+"/")
	}
	// The first was uploaded by an administrator, and the second by the other tenant's builder.
	for _, id := range other.archives[:2] {
		assert.Contains(d, d.refused("archive download --id %s --output %s", id, filepath.Join(d.TempDir(), "theirs")), "404")
		assert.Contains(d, d.refused("archive delete --id %s", id), "404")
	}
	for _, args := range [][]string{{"exec", name, "--", "true"}, {"describe", name}} {
		result := d.nsregistry(args...)
		assert.Equal(d, 2, result.Code)
		assert.Regexp(d, `^error: \S+ lacks .* kubectl -n `+name+` create rolebinding \S+ --clusterrole edit .*\n$`, result.Stderr)
	}
}

func (d developer) lacksOnlyTheServices(archive string) {
	const fix = ` in the namespace "fission"; ask an administrator to add you to developers.subjects`
	assert.Contains(d, d.fission("fn list"), "small")
	assert.Contains(d, d.refused("fn test --name small"), `lacks get on services/proxy "router:80"`+fix)
	assert.Contains(d, d.refused("pkg create --name other --env main --deployarchive %s", archive), `lacks create on services/proxy "storagesvc:80"`+fix)
}
