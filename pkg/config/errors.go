package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// fieldError is a mistake at a path in the file. The document adds the line.
type fieldError struct {
	path    string
	message string
}

func (e *fieldError) Error() string { return e.message }

func invalid(at *field.Path, format string, args ...any) error {
	mistake := &fieldError{message: fmt.Sprintf(format, args...)}
	if at != nil {
		mistake.path = at.String()
	}
	return mistake
}

func mismatch(at *field.Path, want, found string) error {
	return invalid(at, "expected %s, found %s", want, quote(found))
}

// quote makes a user's text short, and safe to print.
func quote(s string) string {
	const limit = 80
	if len(s) > limit {
		return strconv.Quote(s[:limit]) + "..."
	}
	return strconv.Quote(s)
}

// printable escapes the control characters of a message that may hold the file's text.
func printable(s string) string {
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(strings.TrimSuffix(strconv.Quote(s)[1:], `"`))
}

// suggest offers the known word that is nearest to an unknown one, or all of them.
func suggest(word string, known []string) string {
	fold := strings.NewReplacer("_", "", "-", "", " ", "")
	best, bestDistance := "", 3
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(fold.Replace(strings.ToLower(word)), fold.Replace(strings.ToLower(candidate)))
		if distance < bestDistance && 2*distance <= len(word) {
			best, bestDistance = candidate, distance
		}
	}
	if best != "" {
		return "did you mean " + quote(best) + "?"
	}
	return "use one of " + strings.Join(known, ", ")
}
