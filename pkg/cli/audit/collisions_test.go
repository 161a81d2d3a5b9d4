package audit

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// parseRoute reads "[METHOD ][host]/path[*]", where * marks a prefix.
func parseRoute(namespace, text string) route {
	method, rest, found := strings.Cut(text, " ")
	if !found {
		method, rest = "", text
	}
	host, path, _ := strings.Cut(rest, "/")
	path, isPrefix := strings.CutSuffix("/"+path, "*")
	return route{namespace: namespace, name: namespace, host: host, path: path, isPrefix: isPrefix, methods: []string{cmp.Or(method, "GET")}}
}

func TestCollisions(t *testing.T) {
	for _, test := range []struct {
		a, b    string
		collide bool
	}{
		{"/x", "/x", true},
		{"/x", "/y", false},
		{"/x", "POST /x", false},
		{"one/x", "two/x", false},
		{"one/x", "one/x", true},
		{"/x*", "one/x/y", true},
		{"one/x*", "/x/y", true},
		{"/x*", "/x", true},
		{"/x*", "/xy", false},
		{"/x/*", "/x", false},
		{"/x/*", "/x/y/z", true},
		{"/*", "/x", true},
		{"/x/{id}", "/x/1", true},
		{"/x/{id}", "/x/1/2", false},
		{"/x/{id}/a", "/x/{id}/b", false},
		{"/x/{rest:.+}", "/x/1/2", true},
		{"/{any}/y", "/x/{id}", true},
	} {
		for _, pair := range [][2]string{{test.a, test.b}, {test.b, test.a}} {
			found := collisions([]route{parseRoute("a", pair[0]), parseRoute("b", pair[1])})
			assert.Equal(t, test.collide, len(found) > 0, "%v", pair)
		}
		assert.Empty(t, collisions([]route{parseRoute("a", test.a), parseRoute("a", test.b)}), "a tenant's own routes may overlap")
	}
}

func TestOneCollisionAmongTenThousandTenants(t *testing.T) {
	routes := []route{parseRoute("late", "t42.example.com/hello")}
	for i := range 10_000 {
		name := fmt.Sprintf("t%d", i)
		routes = append(routes, parseRoute(name, name+".example.com/hello"), parseRoute(name, "/"+name+"/*"))
	}

	var namespaces []string
	for _, finding := range collisions(routes) {
		namespaces = append(namespaces, finding.Namespace)
	}
	assert.Equal(t, []string{"late", "t42"}, namespaces)
}
