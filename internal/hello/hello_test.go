package hello_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/internal/hello"
	nsregistryv1 "github.com/fission-nsregistry/nsregistry/proto/nsregistry/v1"
)

func TestValidate(t *testing.T) {
	parts := strings.Split("a b c d e f g h i j k l m n o p q", " ")
	require.NoError(t, hello.Validate(&nsregistryv1.Hello{Component: "router", Instance: strings.Repeat("~", 253), Parts: parts[:16]}))

	for want, h := range map[string]*nsregistryv1.Hello{
		`hello.component: "Router"`:  {Component: "Router", Instance: "x"},
		`hello.instance: ""`:         {Component: "router"},
		`hello.instance: "a b"`:      {Component: "router", Instance: "a b"},
		`hello.instance: "\x1b[2J"`:  {Component: "router", Instance: "\x1b[2J"},
		`hello.instance: "xxx`:       {Component: "router", Instance: strings.Repeat("x", 1<<20)},
		`hello.parts: "a.b"`:         {Component: "router", Instance: "x", Parts: []string{"a.b"}},
		`"a" is named twice`:         {Component: "router", Instance: "x", Parts: []string{"a", "a"}},
		"17 parts exceed the limit ": {Component: "router", Instance: "x", Parts: parts},
	} {
		err := hello.Validate(h)
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 256)
	}
}
