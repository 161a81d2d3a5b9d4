package exec

import "os"

var passedOn = []os.Signal{os.Interrupt}

// sentByTerminal is always true: a console sends Ctrl-C to all its processes.
func sentByTerminal(os.Signal) bool { return true }
