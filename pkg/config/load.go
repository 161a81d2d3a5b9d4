package config

import (
	"fmt"
	"io"
	"os"
)

const maxFileSize = 1 << 20

// Load reads the config file at path, and the environment through getenv. An
// empty path gives the defaults, and an empty variable counts as unset.
func Load(path string, getenv func(string) string) (Config, error) {
	if path == "" {
		return Parse("", nil, getenv)
	}
	data, err := readFile(path)
	if err != nil {
		return Config{}, err
	}
	return Parse(path, data, getenv)
}

// Parse is Load for a file's content. Its errors call the file by name.
func Parse(name string, data []byte, getenv func(string) string) (Config, error) {
	if len(data) > maxFileSize {
		return Config{}, fmt.Errorf("%s: a config file may have at most 1 MiB; check that this is the right file", name)
	}
	// Tidying could change the text of a template, so only a file that fails gets it.
	source := plainText(data)
	if config, err := parseText(name, source, getenv); err == nil {
		return config, nil
	}
	return parseText(name, tidy(source), getenv)
}

func parseText(name, source string, getenv func(string) string) (Config, error) {
	config := Default()
	if err := config.readEnvironment(getenv); err != nil {
		return Config{}, err
	}
	standard, err := standardQuota(getenv)
	if err != nil {
		return Config{}, err
	}
	d, err := parse(name, source)
	if err != nil {
		return Config{}, err
	}
	if err := config.read(d, quota(standard)); err != nil {
		return Config{}, d.locate(err)
	}
	return config, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, fmt.Errorf("config file: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("config file: %w", err)
	}
	return data, nil
}
