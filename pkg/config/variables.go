package config

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MissingLabelError says that a variable names a label that the tenant lacks.
type MissingLabelError struct {
	// UsedBy says where the variable is, such as "the template of ConfigMap about".
	UsedBy string
	Label  string
}

func (e *MissingLabelError) Error() string {
	return fmt.Sprintf("%s uses the label %s, which the namespace lacks", e.UsedBy, e.Label)
}

// labelReader gives the value of ${labels.KEY}.
type labelReader func(key string) (string, error)

func readFrom(labels map[string]string, usedBy string) labelReader {
	return func(key string) (string, error) {
		if value, found := labels[key]; found {
			return value, nil
		}
		return "", &MissingLabelError{UsedBy: usedBy, Label: key}
	}
}

// sampleLabel gives a value that is valid as a name, a label and a quantity.
func sampleLabel(string) (string, error) { return "1", nil }

// variable also matches the escape "$${", and a "${" that is never closed.
var variable = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)

// expand replaces the variables in a text.
func expand(at *field.Path, text, tenant string, label labelReader) (string, error) {
	var failure error
	text = variable.ReplaceAllStringFunc(text, func(match string) (value string) {
		key, isLabel := strings.CutPrefix(match, "${labels.")
		key, closed := strings.CutSuffix(key, "}")
		switch {
		case failure != nil:
		case match == "$${":
			value = "${"
		case match == "${namespace}":
			value = tenant
		case isLabel && closed && len(validation.IsQualifiedName(key)) == 0:
			value, failure = label(key)
		default:
			failure = invalid(at, "%s is not a variable; use ${namespace} or ${labels.KEY}, or write $${ for a literal ${", quote(match))
		}
		return value
	})
	return text, failure
}
