package provider

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// configureLogging forwards slog records to the CLI, and lowers the SDK's log level. The SDK would
// otherwise format and send thousands of lines for each tenant, even without TF_LOG.
func configureLogging() error {
	levels := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "TF_LOG") || strings.HasSuffix(v, "=") })
	if len(levels) == 0 {
		// The framework inherits the SDK's level, but builds each line first unless it has its own.
		return errors.Join(os.Setenv("TF_LOG_SDK", "off"), os.Setenv("TF_LOG_SDK_FRAMEWORK", "off"))
	}
	slog.SetDefault(slog.New(tflogHandler{}))
	// SetDefault has taken over the standard logger too, which has no request to log to.
	log.SetOutput(os.Stderr)

	enablesSDKLog := func(v string) bool {
		return strings.HasPrefix(v, "TF_LOG_SDK") || strings.HasSuffix(strings.ToUpper(v), "=TRACE")
	}
	if slices.ContainsFunc(levels, enablesSDKLog) {
		return nil
	}
	return os.Setenv("TF_LOG_SDK_FRAMEWORK", "info")
}

// tflogHandler is a handler that writes to the log of the request in the context.
type tflogHandler struct{ attrs []slog.Attr }

func (tflogHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h tflogHandler) WithGroup(string) slog.Handler { return h }

func (h tflogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return tflogHandler{slices.Concat(h.attrs, attrs)}
}

func (h tflogHandler) Handle(ctx context.Context, record slog.Record) error {
	fields := map[string]any{}
	record.AddAttrs(h.attrs...)
	record.Attrs(func(attr slog.Attr) bool {
		fields[attr.Key] = attr.Value.String()
		return true
	})
	tflog.Debug(ctx, record.Message, fields)
	return nil
}
