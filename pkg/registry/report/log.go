package report

import (
	"context"
	"reflect"
	"time"

	"go.uber.org/zap"

	"github.com/fission-nsregistry/nsregistry/pkg/registry/lifecycle"
)

// summaryEvery is the least time between two summary lines.
const summaryEvery = 10 * time.Second

// LogNotice writes a notice's log line, if it has one.
func LogNotice(log *zap.Logger, notice lifecycle.Notice) {
	level, detail := zap.InfoLevel, "detail"
	switch notice.Kind { //nolint:exhaustive // The rest are plain information.
	case lifecycle.NoticePartAttempted:
		level = zap.DebugLevel
	case lifecycle.NoticePartFailed, lifecycle.NoticeFailed:
		level, detail = zap.WarnLevel, "error"
	case lifecycle.NoticeHeld, lifecycle.NoticeRemovalTimeout, lifecycle.NoticeWarning:
		level = zap.WarnLevel
	}
	entry := log.Check(level, string(notice.Kind))
	if entry == nil {
		return
	}
	fields := []zap.Field{zap.String("namespace", notice.Name)}
	if notice.Part != "" {
		fields = append(fields, zap.String("part", notice.Part))
	}
	if notice.Code != "" {
		fields = append(fields, zap.String("code", string(notice.Code)))
	}
	if notice.Detail != "" {
		fields = append(fields, zap.String(detail, notice.Detail))
	}
	if notice.Took > 0 {
		fields = append(fields, zap.Duration("took", notice.Took))
	}
	entry.Write(fields...)
}

// LogSummaries logs the summary now and whenever it has changed, until ctx ends.
func LogSummaries(ctx context.Context, log *zap.Logger, summarize func() (lifecycle.Summary, error)) {
	ticker := time.NewTicker(summaryEvery)
	defer ticker.Stop()
	var last lifecycle.Summary
	for {
		if summary, err := summarize(); err == nil && !reflect.DeepEqual(summary, last) {
			last = summary
			log.Info("summary",
				zap.Int("total_namespaces", summary.Total),
				zap.Int("live_namespaces", summary.Live),
				zap.Reflect("phase_counts", summary.Phases),
				zap.Reflect("source_counts", summary.Sources),
				zap.Strings("subscribers", summary.Connected()),
				zap.Strings("missing_components", summary.Missing()),
				zap.Int("held_removal_count", len(summary.Held)))
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
