package exec

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fission-nsregistry/nsregistry/pkg/fission"
)

func TestPathThrough(t *testing.T) {
	for _, c := range []struct{ url, prefix, subpath, want string }{
		{url: "/a/hello", want: "/a/hello"},
		{url: "/a/hello", subpath: "more"},
		{url: "/a/ignored", prefix: "/a/files", want: "/a/files"},
		{prefix: "/a/files", subpath: "x/y", want: "/a/files/x/y"},
		{prefix: "/a/files/", subpath: "x", want: "/a/files/x"},
		{url: "/a/users/{id}"},
		{url: "/a/users/id-{id:[0-9]+}/name", subpath: "id-7/name", want: "/a/users/id-7/name"},
	} {
		var route fission.HTTPTrigger
		route.Spec.RelativeURL, route.Spec.Prefix, route.Spec.Method = c.url, c.prefix, http.MethodGet
		path, fits := pathThrough(route, http.MethodGet, c.subpath)
		if assert.Equal(t, c.want != "", fits, c) && fits {
			assert.Equal(t, c.want, path)
		}
		_, fits = pathThrough(route, http.MethodPost, c.subpath)
		assert.False(t, fits, c)
	}
}
