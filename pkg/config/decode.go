package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// decode fills file from the document by json tags, and returns the first mistake.
func (d *document) decode(file *file, standard quota) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: file, TagName: "json",
		DecodeHook: func(from, to reflect.Value) (any, error) { return convert(from.Interface(), to, standard) },
	})
	if err != nil {
		return err
	}
	if err := decoder.Decode(d.text); err != nil {
		return slices.MinFunc(mistakes(err), func(a, b *fieldError) int { return d.node(a.path).Line - d.node(b.path).Line })
	}
	return nil
}

// mistakes flattens mapstructure's tree of errors.
func mistakes(err error) (all []*fieldError) {
	switch err := err.(type) { //nolint:errorlint // This walks the tree itself.
	case *mapstructure.DecodeError:
		mistake := &fieldError{err.Name(), err.Unwrap().Error()}
		if child, ok := errors.AsType[*fieldError](err); ok {
			mistake.path = strings.TrimPrefix(mistake.path+child.path, ".")
		}
		return append(all, mistake)
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			all = append(all, mistakes(each)...)
		}
		return all
	case interface{ Unwrap() error }:
		return mistakes(err.Unwrap())
	default:
		return append(all, &fieldError{message: err.Error()})
	}
}

// convert checks that a value has the shape that its field needs, and parses scalars.
func convert(value any, to reflect.Value, standard quota) (any, error) {
	text, isScalar := value.(string)
	text = strings.TrimSpace(text)
	mapping, isMapping := value.(map[string]any)
	list, isList := value.([]any)
	is := func(t reflect.Type) bool { return to.Type() == t }

	want := "a single value"
	switch kind := to.Kind(); {
	case kind == reflect.Pointer || is(reflect.TypeOf(value)) && !isScalar:
		return value, nil
	case is(reflect.TypeFor[manifest]()):
		if want = "a Kubernetes object, with apiVersion, kind and metadata"; isMapping {
			return manifest{}, nil
		}
	case is(reflect.TypeFor[resource.Quantity]()):
		if want = "a quantity such as 20, 500m or 2Gi"; isScalar {
			return parseQuantity(text)
		}
	case is(reflect.TypeFor[intstr.IntOrString]()):
		if want = "a port's number or name"; isScalar {
			return intstr.Parse(strings.TrimSuffix(text, ".0")), nil
		}
	case is(reflect.TypeFor[quota]()) && !isMapping:
		if want = `"standard", or resources with their bounds such as {pods: 30}`; text == "standard" {
			return standard, nil
		}
	case is(reflect.TypeFor[selector]()):
		if want = selectorExample; isScalar {
			return text, nil
		}
	case kind == reflect.Struct:
		if want = `"key: value" pairs (` + strings.Join(keysOf(to.Type()), ", ") + ")"; isMapping {
			return value, checkFields(mapping, to.Type())
		}
	case kind == reflect.Map:
		if want = "keys with values"; isMapping {
			return value, checkEntries(mapping, is(reflect.TypeFor[quota]()))
		}
	case kind == reflect.Slice:
		if i := slices.Index(list, nil); i >= 0 {
			return nil, &fieldError{fmt.Sprintf("[%d]", i), "is empty; fill it in or remove its dash"}
		}
		if want = `a list, with "- " before each item`; isList {
			return value, nil
		}
	case kind == reflect.Bool:
		want = "true or false"
		if i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(text)); i >= 0 {
			return i < 3, nil
		}
	case to.CanInt():
		want = "a whole number"
		// Some JSON writers spell 2 as 2.0.
		if number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32); err == nil {
			return number, nil
		}
	case isScalar:
		return text, nil
	}

	found := quote(text)
	if isMapping {
		found = "keys with values"
	} else if isList {
		found = "a list"
	}
	return nil, fmt.Errorf("expected %s, found %s", want, found)
}

func keysOf(structure reflect.Type) (keys []string) {
	for field := range structure.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

func checkFields(mapping map[string]any, structure reflect.Type) error {
	known := keysOf(structure)
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		i := slices.Index(known, key)
		if i < 0 {
			return &fieldError{"." + key, "unknown key; " + suggest(key, known)}
		}
		// In a policy, an empty selector picks everything and a missing one nothing.
		if t := structure.Field(i).Type; mapping[key] == nil && t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct {
			return &fieldError{"." + key, "has no value; give one ({} for a selector that matches everything) or remove the key"}
		}
	}
	return nil
}

func checkEntries(mapping map[string]any, isQuota bool) error {
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		if mapping[key] == nil {
			return &fieldError{"[" + key + "]", "has no value; give one after a colon and a space, or remove the key"}
		}
		if _, nested := mapping[key].(map[string]any); nested && isQuota {
			return &fieldError{"[" + key + "]", "a quota is one flat map; put keys such as pods and requests.cpu directly under quota"}
		}
	}
	return nil
}
