package cli

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fission-nsregistry/nsregistry/internal/rpcerror"
	"github.com/fission-nsregistry/nsregistry/pkg/cli/remote"
	"github.com/fission-nsregistry/nsregistry/pkg/config"
)

const (
	tokenCommand = "kubectl -n NAMESPACE create token ACCOUNT --audience nsregistry > token"
	// deadForward fits any connection that ends before the registry has said anything.
	deadForward = "if the address is a port-forward, start it again, since it ends with its pod; or give no address, to go through the kubeconfig"
)

// transportWrapping is what gRPC puts around the cause of a failed connection.
var transportWrapping = regexp.MustCompile(`^connection error: desc = "(?:transport: )?(?:Error while dialing: |authentication handshake failed: )?(.*)"$`)

// installed is the install that was found or, with an address, the flags and the defaults.
func (a *Admin) installed() config.Install {
	if a.install != nil {
		return a.install.Install
	}
	install := config.DefaultInstall()
	install.Name, install.Namespace = cmp.Or(a.connection.Target.Name, install.Name), cmp.Or(a.connection.Target.Namespace, install.Namespace)
	return install
}

// registry names the other end in a message.
func (a *Admin) registry() string {
	if a.install != nil {
		return fmt.Sprintf("the registry %s/%s", a.install.Namespace, a.install.Name)
	}
	return "the registry at " + a.connection.Address
}

// explain turns a call's error into one line, an exit code and a hint. It returns nil for nil.
func (a *Admin) explain(err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	message, name := safe(s.Message()), a.installed().Name
	usage := func(hint, format string, args ...any) error {
		return &Error{Err: fmt.Errorf(format, args...), Code: ExitUsage, Hint: hint}
	}
	switch s.Code() {
	case codes.Canceled:
		return errInterrupted
	case codes.Unavailable, codes.DeadlineExceeded:
		if a.fromRegistry(err) {
			return usage(a.unavailableHint(err), "%s cannot answer: %s", a.registry(), message)
		}
		last := a.attempts.last()
		if errors.As(last.err, new(*remote.RefusedError)) {
			return ExplainCluster(last.err)
		}
		if match := transportWrapping.FindStringSubmatch(message); match != nil {
			message = strings.ReplaceAll(match[1], `\"`, `"`)
		}
		return usage(a.connectionHint(last), "cannot connect to %s: %s", a.registry(), message)
	case codes.Unauthenticated:
		return usage(a.tokenHint(err), "the registry refused the credentials: %s", message)
	case codes.PermissionDenied:
		hint := fmt.Sprintf("bind the ClusterRole %[1]s-viewer to read, or %[1]s-operator to act as well:\n"+
			"kubectl create clusterrolebinding NAME --clusterrole %[1]s-%[2]s --serviceaccount NAMESPACE:ACCOUNT", name, a.connection.Account)
		if a.usesChartAccount() {
			hint = fmt.Sprintf("the chart's ClusterRoleBinding %s-cli-%s or its role is gone or changed; helm upgrade restores them", name, a.connection.Account)
		}
		return usage(hint, "permission denied: %s", message)
	case codes.Unimplemented:
		return usage("upgrade the registry if it is older than this binary; or check --address",
			"%s does not offer this call: %s", a.registry(), message)
	case codes.InvalidArgument:
		return Usage(errors.New(message))
	default:
		return errors.New(message)
	}
}

func (a *Admin) unavailableHint(err error) string {
	doctor := a.out.invocation.adapt("nsregistry doctor")
	switch rpcerror.ReasonOf(err) {
	case rpcerror.LeaderUnreachable:
		return "check that NetworkPolicies let the registry's pods reach each other"
	case rpcerror.Stopping:
		return "try again once another replica is ready"
	case rpcerror.ReviewFailed:
		return "the registry cannot ask the API server who is calling; to check its permissions:\n" + doctor
	default:
		return "its log and /readyz say what it waits for; to check its permissions:\n" + doctor
	}
}

func (a *Admin) tokenHint(err error) string {
	switch {
	case a.usesChartAccount():
		return "the registry does not take this cluster's tokens; check that it uses the same API server"
	case a.connection.TokenFile == "":
		return "pass --token-file; to make a token:\n" + tokenCommand
	case rpcerror.ReasonOf(err) == rpcerror.TokenExpired:
		return "to make a new token:\n" + tokenCommand
	default:
		return "the token may have expired, or be for another audience or cluster; to make one:\n" + tokenCommand
	}
}

func (a *Admin) connectionHint(last attempt) string {
	install := a.installed()
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](last.err)
	switch {
	case errors.As(last.err, new(tls.RecordHeaderError)):
		return "the server does not speak TLS; if it was started with --insecure, pass --insecure"
	case isInvalid && invalid.Reason == x509.Expired:
		return "renew the registry's certificate, or correct this machine's clock"
	case errors.As(last.err, new(x509.HostnameError)):
		return fmt.Sprintf("pass --server-name with a name that the certificate has, such as %s.%s.svc", install.Name, install.Namespace)
	case errors.As(last.err, new(*tls.CertificateVerificationError)):
		return "pass --ca-file with the CA of the registry's certificate; for the chart's own:\n" +
			fmt.Sprintf(`kubectl -n %s get configmap %s-ca -o jsonpath='{.data.ca\.crt}' > ca.crt`, install.FissionNamespace, install.Name)
	case a.install != nil:
		return fmt.Sprintf("to see its pods:\nkubectl -n %s get pods -l %s=%s", install.Namespace, config.LabelInstance, install.Name)
	case !last.dialled || last.err != nil || a.answered.Load():
		return "check --address; " + deadForward
	case a.connection.Insecure:
		return "the server may expect TLS: use --ca-file and --token-file instead of --insecure; or this is not its gRPC port;\n" + deadForward
	default:
		return "check that this is the registry's gRPC port"
	}
}
