package cli

import (
	"fmt"
	"slices"
	"strings"
)

// FormatFlag is the --output flag of a command that offers the given formats.
type FormatFlag struct {
	Format  *Format
	Offered []Format
}

// Choices lists the values that Set accepts.
func (f FormatFlag) Choices() []string {
	choices := make([]string, len(f.Offered))
	for i, format := range f.Offered {
		choices[i] = string(format)
	}
	return choices
}

// Set implements pflag.Value.
func (f FormatFlag) Set(value string) error {
	format := Format(strings.ToLower(value))
	if !slices.Contains(f.Offered, format) {
		return fmt.Errorf("want one of %s", strings.Join(f.Choices(), ", "))
	}
	*f.Format = format
	return nil
}

func (f FormatFlag) String() string { return string(*f.Format) }

// Type implements pflag.Value.
func (FormatFlag) Type() string { return "format" }
