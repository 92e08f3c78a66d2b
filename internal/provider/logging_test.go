package provider

import (
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfigureLogging_SetsFrameworkLevel(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for _, test := range []struct{ variable, value, expected string }{
		{"TF_LOG", "", "off"},
		{"TF_LOG", "DEBUG", "info"},
		{"TF_LOG", "trace", ""},
		{"TF_LOG_SDK_FRAMEWORK", "debug", "debug"},
	} {
		t.Run(test.variable+"="+test.value, func(t *testing.T) {
			for _, entry := range append(os.Environ(), "TF_LOG_SDK", "TF_LOG_SDK_FRAMEWORK") {
				if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TF_LOG") {
					t.Setenv(name, "")
				}
			}
			t.Setenv(test.variable, test.value)

			require.NoError(t, configureLogging())
			assert.Equal(t, test.expected, os.Getenv("TF_LOG_SDK_FRAMEWORK"))
		})
	}
}
