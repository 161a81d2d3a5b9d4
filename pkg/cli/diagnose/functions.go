package diagnose

import (
	"fmt"
	"slices"

	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/fission"
	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
	"github.com/fission-nsregistry/nsregistry/pkg/text"
)

// maxQuoteBytes bounds what a message quotes from a log or a status.
const maxQuoteBytes = 400

func (t *tenant) problems() []Problem {
	all := []Problem{}
	add := func(function string, problems ...Problem) {
		for _, problem := range problems {
			problem.Function = function
			all = append(all, problem)
		}
	}
	for _, f := range t.functions {
		// Each of these would only show the effects of the one before it.
		problems := t.notServed()
		if len(problems) == 0 {
			problems = slices.Concat(t.missingObjects(f), t.unbuilt(f))
		}
		if len(problems) == 0 {
			problems = t.lacksPod(f)
		}
		add(f.Name, problems...)
	}
	for _, route := range t.routes {
		add(route.Spec.Function.Name, t.brokenRoute(route)...)
	}
	return all
}

// fission and kubectl return a command for the tenant's developers to paste.
func (t *tenant) fission(words string, names ...string) string {
	return command("nsregistry exec "+t.name+" -- fission "+words, names)
}

func kubectl(namespace, words string, names ...string) string {
	return command("kubectl -n "+namespace+" "+words, names)
}

// command puts a name in place of each %s.
func command(words string, names []string) string {
	quoted := make([]any, len(names))
	for i, name := range names {
		quoted[i] = remote.ShellQuote(name)
	}
	return fmt.Sprintf(words, quoted...)
}

func (t *tenant) notServed() []Problem {
	if t.condition == nil {
		return nil
	}
	switch condition := (lifecycle.Condition{Reason: lifecycle.ConditionReason(t.condition.Reason), Message: t.condition.Message}); {
	case condition.Served():
		return nil
	case condition.Reason == lifecycle.ReasonSuspended:
		return []Problem{{
			Cause: TenantSuspended, Message: "The tenant is suspended.",
			NextStep: "Ask the platform team to resume it:", Command: "nsregistry resume " + t.name,
		}}
	default:
		return []Problem{{
			Cause: TenantNotServed, Message: "Fission does not serve the tenant. Its condition says: " + condition.Message,
			NextStep: "Ask the platform team, to whom this command shows more:", Command: "nsregistry describe " + t.name,
		}}
	}
}

func (t *tenant) missingObjects(f fission.Function) (problems []Problem) {
	missing := func(cause Cause, kind, name, command string) {
		problems = append(problems, Problem{
			Cause: cause, Message: fmt.Sprintf("The %s %q does not exist.", kind, name), NextStep: "Create it:", Command: command,
		})
	}
	if f.ExecutorType() != fission.ContainerExecutor {
		environment := f.Spec.Environment.Name
		if t.environments.lacks(environment) {
			missing(EnvironmentMissing, "Environment", environment, t.fission("env create --name %s --image IMAGE", environment))
		}
		if name := f.Spec.Package.Reference.Name; t.packages.lacks(name) {
			missing(PackageMissing, "Package", name, t.fission("pkg create --name %s --env %s --deployarchive FILE", name, environment))
		}
	}
	for _, secret := range f.Spec.Secrets {
		if t.secrets.lacks(secret.Name) {
			missing(SecretMissing, "Secret", secret.Name, kubectl(t.name, "create secret generic %s --from-file FILE", secret.Name))
		}
	}
	for _, configMap := range f.Spec.ConfigMaps {
		if t.configMaps.lacks(configMap.Name) {
			missing(ConfigMapMissing, "ConfigMap", configMap.Name, kubectl(t.name, "create configmap %s --from-file FILE", configMap.Name))
		}
	}
	return problems
}

func (t *tenant) unbuilt(f fission.Function) []Problem {
	pkg := t.packages[f.Spec.Package.Reference.Name]
	info, builderTrouble := t.fission("pkg info --name %s", pkg.Name), t.trouble(t.builder(pkg.Spec.Environment.Name))
	switch pkg.Status.BuildStatus {
	case fission.BuildFailed:
		return append(builderTrouble, Problem{
			Cause:    BuildFailed,
			Message:  fmt.Sprintf("The build of the Package %q failed. Its log ends: %s", pkg.Name, text.Cut(pkg.LastLogLine(), maxQuoteBytes)),
			NextStep: "Read the whole log, and update the package with the corrected source:", Command: info,
		})
	case fission.BuildPending, fission.BuildRunning:
		if environment, found := t.environments[pkg.Spec.Environment.Name]; found && environment.Spec.Builder.Image == "" {
			return []Problem{{
				Cause: BuilderMissing, Message: fmt.Sprintf("The Package %q needs a build, but the Environment %q has no builder.", pkg.Name, environment.Name),
				NextStep: "Give it one:", Command: t.fission("env update --name %s --builder IMAGE", environment.Name),
			}}
		}
		if len(builderTrouble) > 0 {
			return builderTrouble
		}
		return []Problem{{
			Cause: BuildUnfinished, Message: fmt.Sprintf("The build of the Package %q is %s.", pkg.Name, pkg.Status.BuildStatus),
			NextStep: "Wait for it. To see how far it is:", Command: info,
		}}
	default:
		return nil
	}
}

func (t *tenant) brokenRoute(route fission.HTTPTrigger) []Problem {
	name := route.Spec.Function.Name
	switch {
	case name == "":
		return nil
	case !slices.ContainsFunc(t.functions, func(f fission.Function) bool { return f.Name == name }):
		return []Problem{{
			Cause: FunctionMissing, Message: fmt.Sprintf("The route %q names this function, which does not exist.", route.Name),
			NextStep: "Create the function, or give the route another:", Command: t.fission("route update --name %s --function FUNCTION", route.Name),
		}}
	case route.Refusal() != "":
		return []Problem{{
			Cause: RouteRefused, Message: fmt.Sprintf("The router does not serve the route %q: %s", route.Name, text.Cut(route.Refusal(), maxQuoteBytes)),
			NextStep: "Correct the route:", Command: t.fission("route update --name %s --url URL", route.Name),
		}}
	default:
		return nil
	}
}
