package logging

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
)

const hostile = "a\nERROR forged\r\x1b[2J\u009b31m\u202e\x7f\U000e0001 é"

func TestForeignTextStaysOnePrintableLine(t *testing.T) {
	for _, format := range []string{"json", "console"} {
		t.Run(format, func(t *testing.T) {
			var out bytes.Buffer
			logger, err := New(Options{Level: "info", Format: format}, &out)
			require.NoError(t, err)

			logger.Info(hostile+"\xff", zap.String(hostile, hostile), zap.Error(errors.New(hostile)))

			line, ended := strings.CutSuffix(out.String(), "\n")
			require.True(t, ended)
			for _, r := range line {
				assert.True(t, strconv.IsGraphic(r), "%q in %q", r, line)
			}
			assert.Contains(t, line, "é")
		})
	}
}

func TestEscapedJSONKeepsItsMeaning(t *testing.T) {
	var out bytes.Buffer
	logger, err := New(Options{Level: "info", Format: "json"}, &out)
	require.NoError(t, err)

	logger.Info(hostile)

	var entry struct{ Msg string }
	require.NoError(t, json.Unmarshal(out.Bytes(), &entry))
	assert.Equal(t, hostile, entry.Msg)
}

func TestLibrariesLogThroughUsAtOurLevel(t *testing.T) {
	var out bytes.Buffer
	logger, err := New(Options{Level: "info", Format: "json"}, &out)
	require.NoError(t, err)
	CaptureLibraries(logger)

	klog.Background().V(2).Info("client-go's detail")
	grpclog.Warning("gRPC's narration")
	grpclog.Error("gRPC's error")
	log.Print("the standard library's line")
	for range 100 {
		klog.Error("client-go's error")
	}

	counts := map[string]int{}
	for line := range strings.Lines(out.String()) {
		var entry struct{ Msg string }
		require.NoError(t, json.Unmarshal([]byte(line), &entry))
		counts[entry.Msg]++
	}
	assert.Equal(t, map[string]int{"gRPC's error": 1, "the standard library's line": 1, "client-go's error": 10}, counts)
}
