package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// The hints name the chart's defaults.
const (
	portForwardCommand = "kubectl -n fission port-forward service/nsregistry 9090"
	caCommand          = `kubectl -n fission get configmap nsregistry-ca -o jsonpath='{.data.ca\.crt}' > ca.crt`
	tokenCommand       = "kubectl -n NAMESPACE create token ACCOUNT --audience nsregistry > token"
	grantCommand       = "kubectl create clusterrolebinding NAME --clusterrole nsregistry-operator --serviceaccount NAMESPACE:ACCOUNT"
)

// gRPC flattens a connection's error into text, so text is all there is to match.
var (
	transportWrapping = regexp.MustCompile(`^connection error: desc = "(?:transport: )?(?:Error while dialing: |authentication handshake failed: )?(.*)"$`)

	tlsHints = []struct{ symptom, hint string }{
		{"does not look like a TLS handshake", "the server does not speak TLS; if it was started with --insecure, pass --insecure"},
		{"certificate signed by unknown authority", "pass --ca-file with the CA of the registry's certificate; for the chart's own:\n" + caCommand},
		{"certificate is not trusted", "pass --ca-file with the CA of the registry's certificate; for the chart's own:\n" + caCommand},
		{"certificate has expired or is not yet valid", "renew the registry's certificate, or correct this machine's clock"},
		{"x509:", "pass --server-name with a name that the certificate has, such as nsregistry.fission.svc"},
	}
)

func tlsHint(err error) string {
	for _, h := range tlsHints {
		if strings.Contains(err.Error(), h.symptom) {
			return h.hint
		}
	}
	return ""
}

// isTLSMismatch reports a failure to connect that waiting will not cure.
func isTLSMismatch(err error) bool { return tlsHint(err) != "" }

// explain turns a call's error into one line, an exit code and a hint. It returns nil for nil.
func (a *Admin) explain(err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	message, address := safe(s.Message()), a.connection.Address
	usage := func(hint, format string, args ...any) error {
		return &Error{Err: fmt.Errorf(format, args...), Code: ExitUsage, Hint: hint}
	}
	switch s.Code() {
	case codes.Canceled:
		return errInterrupted
	case codes.Unavailable, codes.DeadlineExceeded:
		if a.connected() {
			return usage("its log and /readyz say what it waits for; 'nsregistry doctor' checks its permissions",
				"the registry at %s cannot answer: %s", address, message)
		}
		if match := transportWrapping.FindStringSubmatch(message); match != nil {
			message = strings.ReplaceAll(match[1], `\"`, `"`)
		}
		return usage(a.connectionHint(err), "cannot connect to the registry at %s: %s", address, message)
	case codes.Unauthenticated:
		hint := "the token may have expired, or be for another audience or cluster; to make one:\n"
		if a.connection.TokenFile == "" {
			hint = "pass --token-file; to make a token:\n"
		}
		return usage(hint+tokenCommand, "the registry refused the credentials: %s", message)
	case codes.PermissionDenied:
		return usage("bind the ClusterRole nsregistry-viewer to read, or nsregistry-operator to act as well:\n"+grantCommand,
			"permission denied: %s", message)
	case codes.Unimplemented:
		return usage("check --address, and that the registry is not older than this binary",
			"the server at %s does not offer this call: %s", address, message)
	case codes.NotFound:
		// The fix is easier to see, and to copy, on a line of its own.
		why, fix, _ := strings.Cut(message, "; run: ")
		return &Error{Err: errors.New(why), Code: ExitFailed, Hint: fix}
	case codes.InvalidArgument:
		return Usage(errors.New(message))
	default:
		return errors.New(message)
	}
}

func (a *Admin) connectionHint(err error) string {
	if hint := tlsHint(err); hint != "" {
		return hint
	}
	unreachable := strings.Contains(err.Error(), "Error while dialing") || status.Code(err) == codes.DeadlineExceeded
	switch {
	case unreachable:
		return "check --address; from outside the cluster, first run\n" + portForwardCommand
	case a.connection.Insecure:
		return "the server may expect TLS: use --ca-file and --token-file instead of --insecure; or this is not its gRPC port"
	default:
		return "check that this is the registry's gRPC port, and drop TLS with --insecure only if the registry was started so"
	}
}
