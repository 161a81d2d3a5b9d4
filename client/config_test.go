package client_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fission-nsregistry/nsregistry/client"
	"github.com/fission-nsregistry/nsregistry/test/scripted"
)

func validConfig() client.Config {
	return client.Config{Component: "router", Address: "127.0.0.1:1", Insecure: true}
}

func TestBadConfigIsRefusedWithTheFix(t *testing.T) {
	for want, spoil := range map[string]func(*client.Config){
		"set Config.Component":        func(c *client.Config) { c.Component = "" },
		`"Router" is not a DNS label`: func(c *client.Config) { c.Component = "Router" },
		"without spaces":              func(c *client.Config) { c.Instance = "a b" },
		"set NSREGISTRY_ADDRESS":      func(c *client.Config) { c.Address = "" },
		`"registry" is not host:port`: func(c *client.Config) { c.Address = "registry" },
		`"https://r" is not host:por`: func(c *client.Config) { c.Address = "https://r" },
		"set NSREGISTRY_TOKEN_FILE":   func(c *client.Config) { c.Insecure = false },
		"both a CA file and insecure": func(c *client.Config) { c.CAFile = "ca.crt" },
		"concurrency is -1":           func(c *client.Config) { c.Concurrency = -1 },
		"timeout is -1ns":             func(c *client.Config) { c.Timeout = -1 },
	} {
		config := validConfig()
		spoil(&config)
		_, err := client.New(config)
		assert.ErrorContains(t, err, want)
	}
}

func TestBadPartsAreRefused(t *testing.T) {
	var tooMany []string
	for i := range 17 {
		tooMany = append(tooMany, fmt.Sprint("p", i))
	}
	for _, tc := range []struct {
		parts []string
		want  string
	}{
		{[]string{"a.b"}, "not a DNS label"},
		{[]string{"", "env"}, "give each a name"},
		{[]string{"env", ""}, "give each a name"},
		{[]string{"env", "env"}, "already has a handler"},
		{tooMany, "at most 16 parts"},
	} {
		c, err := client.New(validConfig())
		require.NoError(t, err)
		for _, part := range tc.parts {
			require.NoError(t, err)
			err = c.Handle(part, client.Handler{})
		}
		assert.ErrorContains(t, err, tc.want)
	}

	running, _, _ := start(t, client.Handler{})
	assert.ErrorContains(t, running.Handle("late", client.Handler{}), "before Run")
}

func TestEnvironmentFillsTheConfig(t *testing.T) {
	registry := scripted.New(t)
	t.Setenv("NSREGISTRY_ADDRESS", registry.Address)
	t.Setenv("NSREGISTRY_INSECURE", "yes")
	_, err := client.New(client.Config{Component: "router"})
	require.ErrorContains(t, err, `NSREGISTRY_INSECURE is "yes": want true or false`)

	t.Setenv("NSREGISTRY_INSECURE", "true")
	_, err = client.New(client.Config{Component: "router", CAFile: "ca.crt"})
	require.ErrorContains(t, err, "no token file", "the environment must not turn off TLS that the code asked for")

	c, err := client.New(client.Config{Component: "router"})
	require.NoError(t, err)
	require.ErrorContains(t, c.Ready(), "Run has not been called")
	run(t, c)
	stream := registry.Accept()
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.Equal(t, "router", stream.Hello.GetComponent())
	assert.Contains(t, stream.Hello.GetInstance(), host+"-")
	assert.Empty(t, stream.Hello.GetParts())

	require.Empty(t, stream.Do(scripted.Add, scripted.Namespace("a")))
	assert.True(t, c.Has("a"), "a client with no handler keeps the set")
}
