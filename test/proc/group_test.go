package proc_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/test/proc"
)

// The test binary doubles as the parent and as its child, which stays connected
// to the test for as long as it lives.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || (os.Args[1] != "parent" && os.Args[1] != "child") {
		os.Exit(m.Run())
	}
	if err := act(os.Args[1], os.Args[2]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func act(role, address string) error {
	if role == "child" {
		conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
		if err == nil {
			_, err = io.Copy(io.Discard, conn)
		}
		return err
	}
	group, err := proc.NewGroup()
	if err != nil {
		return err
	}
	defer group.Close()
	child, err := group.Start(proc.Command{Name: "child", Path: os.Args[0], Args: []string{"child", address}})
	if err != nil {
		return err
	}
	fmt.Println(group.Dir)
	<-child.Done()
	return nil
}

func TestAKilledParentLeavesNoProcessAndNoFile(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	parent := exec.CommandContext(t.Context(), os.Args[0], "parent", listener.Addr().String())
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	dir, _, err := bufio.NewReader(stdout).ReadLine()
	require.NoError(t, err)
	require.DirExists(t, string(dir))
	child, err := listener.Accept()
	require.NoError(t, err)
	defer func() { _ = child.Close() }()

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())

	require.NoError(t, child.SetDeadline(time.Now().Add(time.Minute)))
	_, err = child.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
	require.Eventually(t, func() bool {
		_, err := os.Stat(string(dir))
		return os.IsNotExist(err)
	}, time.Minute, 10*time.Millisecond)
}

func TestChildrenSeeNoAmbientClusterOrRegistry(t *testing.T) {
	for _, name := range []string{"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "NSREGISTRY_ADDRESS", "FISSION_RESOURCE_NAMESPACES"} {
		t.Setenv(name, "from-the-parent")
	}
	group, err := proc.NewGroup()
	require.NoError(t, err)
	defer group.Close()
	env, err := group.Start(proc.Command{Name: "env", Path: "env", Env: []string{"NSREGISTRY_INSECURE=true"}})
	require.NoError(t, err)
	<-env.Done()
	require.Contains(t, env.Log(), "NSREGISTRY_INSECURE=true")
	require.NotContains(t, env.Log(), "from-the-parent")
}
