package cli

import "errors"

// The exit codes of every command.
const (
	ExitOK = 0
	// ExitFailed means that the state is not as asked, or that the work failed.
	ExitFailed = 1
	// ExitUsage means bad usage, no connection, or a missing right.
	ExitUsage = 2
)

// Error is a failure with its exit code and what to try next.
type Error struct {
	Err  error
	Code int
	// Hint may be empty, or have several lines.
	Hint string
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Usage marks err as the caller's mistake. It returns nil for nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Err: err, Code: ExitUsage}
}

// AsError returns err with the code and hint that it carries. An unmarked
// error is a plain failure.
func AsError(err error) Error {
	if marked, ok := errors.AsType[*Error](err); ok {
		return Error{Err: err, Code: marked.Code, Hint: marked.Hint}
	}
	return Error{Err: err, Code: ExitFailed}
}

// asUsage gives a failure to connect its exit code, unless it is an interrupt.
func asUsage(err error) error {
	if errors.Is(err, errInterrupted) || errors.As(err, new(*Error)) {
		return err
	}
	return Usage(err)
}
