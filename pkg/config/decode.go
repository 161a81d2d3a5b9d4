package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// maxValues bounds what aliases can multiply a small file into.
const maxValues = 200_000

// decoder fills Go values from the file by their json tags. The libraries
// that read those tags convert to JSON first, which loses line numbers and
// makes quotes matter.
type decoder struct {
	values int
}

// decode leaves alone whatever the file leaves out.
func decode[T any](d *decoder, at place, target *T) error {
	return d.value(at, reflect.ValueOf(target).Elem())
}

func (d *decoder) value(at place, target reflect.Value) error {
	if d.values++; d.values > maxValues {
		return at.errorf("the file expands to over %d values; use fewer aliases", maxValues)
	}
	if at.absent() {
		return nil
	}
	switch special := target.Addr().Interface().(type) {
	case *deferred:
		return nil
	case *resource.Quantity:
		return decodeQuantity(at, special)
	case *intstr.IntOrString:
		return decodePort(at, special)
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.value(at, target.Elem())
	case reflect.Struct:
		return d.fields(at, target)
	case reflect.Map:
		return d.mapping(at, target)
	case reflect.Slice:
		return d.list(at, target)
	default:
		return decodeScalar(at, target)
	}
}

// deferred marks a key whose value is decoded in a later step.
type deferred struct{}

func (d *decoder) fields(at place, target reflect.Value) error {
	var keys []string
	for field := range target.Type().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	if !at.is(yaml.MappingNode) {
		return at.mismatch(`"key: value" pairs (` + strings.Join(keys, ", ") + ")")
	}
	entries, err := at.entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		i := slices.Index(keys, entry.name)
		if i < 0 {
			return entry.errorf("unknown key; %s", suggest(entry.name, keys))
		}
		// In a policy, an empty selector picks everything and a missing one nothing.
		if field := target.Field(i); entry.absent() && field.Kind() == reflect.Pointer && field.Type().Elem().Kind() == reflect.Struct {
			return entry.errorf("has no value; give one ({} for a selector that matches everything) or remove the key")
		}
		if err := d.value(entry.place, target.Field(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(at place, target reflect.Value) error {
	entries, err := at.entries()
	if err != nil {
		return err
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, entry := range entries {
		if entry.absent() {
			return entry.errorf("has no value; give one after a colon and a space, or remove the key")
		}
		value := reflect.New(target.Type().Elem()).Elem()
		if err := d.value(entry.place, value); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(entry.name).Convert(target.Type().Key()), value)
	}
	return nil
}

func (d *decoder) list(at place, target reflect.Value) error {
	if !at.is(yaml.SequenceNode) {
		return at.mismatch(`a list, with "- " before each item`)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(at.node.Content), len(at.node.Content)))
	for i := range at.node.Content {
		item := at.index(i)
		if item.absent() {
			return item.errorf("is empty; fill it in or remove its dash")
		}
		if err := d.value(item, target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

// scalar returns the text of a single value, quoted or not.
func scalar(at place, want string) (string, error) {
	if !at.is(yaml.ScalarNode) {
		return "", at.mismatch(want)
	}
	// Unquoted, YAML takes the selector "!legacy" for a tag on an empty value.
	if tag := at.node.Tag; !strings.HasPrefix(tag, "!!") {
		return "", at.errorf("YAML reads %s as a tag; put the value in quotes", quote(tag))
	}
	return strings.TrimSpace(at.node.Value), nil
}

func decodeScalar(at place, target reflect.Value) error {
	text, err := scalar(at, "a single value")
	if err != nil {
		return err
	}
	switch target.Kind() {
	case reflect.Bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			target.SetBool(true)
		case "false", "no", "off":
			target.SetBool(false)
		default:
			return at.mismatch("true or false")
		}
	case reflect.Int, reflect.Int32:
		number, err := parseWhole(text)
		if err != nil {
			return at.mismatch("a whole number")
		}
		target.SetInt(int64(number))
	default:
		target.SetString(text)
	}
	return nil
}

// parseWhole also takes "2.0", which is how some JSON writers spell 2.
func parseWhole(text string) (int32, error) {
	number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
	return int32(number), err
}

func decodeQuantity(at place, target *resource.Quantity) error {
	text, err := scalar(at, "a quantity such as 20, 500m or 2Gi")
	if err != nil {
		return err
	}
	if *target, err = parseQuantity(text); err != nil {
		return at.errorf("%w", err)
	}
	return nil
}

func decodePort(at place, target *intstr.IntOrString) error {
	text, err := scalar(at, "a port's number or name")
	if err != nil {
		return err
	}
	*target = intstr.FromString(text)
	if number, err := parseWhole(text); err == nil {
		*target = intstr.FromInt32(number)
	}
	return nil
}
