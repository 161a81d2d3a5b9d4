package registry

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc"

	"github.com/fission-nsregistry/nsregistry/pkg/lifecycle"
)

func TestAPanicInTheMachineEndsTheProcessEvenUnderAnRPCsRecovery(t *testing.T) {
	const childVariable = "NSREGISTRY_TEST_PANIC"
	if os.Getenv(childVariable) != "" {
		_, _ = recovery.UnaryServerInterceptor()(t.Context(), nil, &grpc.UnaryServerInfo{}, func(context.Context, any) (any, error) {
			new(Registry).update(func(*lifecycle.Machine, time.Time) { panic("an impossible step") })
			return nil, nil
		})
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=true")
	output, _ := child.CombinedOutput()

	assert.Equal(t, 2, child.ProcessState.ExitCode())
	assert.Contains(t, string(output), "the registry stops: an impossible step")
}
