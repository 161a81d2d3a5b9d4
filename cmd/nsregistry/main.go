// Command nsregistry runs the namespace registry for Fission, and inspects and
// operates a running one.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

func main() {
	// client-go logs each request that fails or is cancelled, which a command either reports
	// itself or expects. serve and sidecar send those lines to their own log instead.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, newRootCommand()))
}
