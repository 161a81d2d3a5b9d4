// Command nsregistry runs the namespace registry for Fission, and inspects and
// operates a running one.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, newRootCommand()))
}
