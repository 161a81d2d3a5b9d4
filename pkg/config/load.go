package config

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	// Bytes that are not text become U+FFFD, which a comment may hold and a value may not.
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	if err != nil {
		return Config{}, lineError(name, 1, "cannot be read as text; save the file in UTF-8")
	}
	config := Default()
	if err := config.readEnvironment(getenv); err != nil {
		return Config{}, err
	}
	standard, err := standardQuota(getenv)
	if err != nil {
		return Config{}, err
	}
	source := lineEnds.Replace(string(text))
	d, err := parse(name, source)
	if err != nil {
		return Config{}, withInvisibleHint(err, source)
	}
	if err := config.read(d, quota(standard)); err != nil {
		return Config{}, withInvisibleHint(d.locate(err), source)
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
