package curl

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"terraform-provider-tenant/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	sandboxtest.SetSeed()
	m.Run()
}

func TestRenderConfig_KeepsEachValueInOneQuotedString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOf(rapid.SampledFrom([]rune("a =#\"\\\n\r"))).Draw(t, "value")
		config := Request{URLs: []string{"http://a/" + value}, Headers: map[string]string{"x-key": value}}.renderConfig()

		lines := strings.Split(strings.TrimSuffix(config, "\n"), "\n")
		for index, expected := range []string{"x-key: " + value, "http://a/" + value} {
			_, quoted, _ := strings.Cut(lines[len(lines)-2+index], " = ")
			// curl's escape sequences for these characters are the same as Go's.
			actual, err := strconv.Unquote(quoted)
			require.NoError(t, err, config)
			require.Equal(t, expected, actual)
		}
	})
}

func TestRenderConfig_RoundsTimeoutUp(t *testing.T) {
	// A max-time of 0 would disable the timeout.
	for timeout, expected := range map[time.Duration]string{time.Millisecond: "1", time.Second: "1", 1500 * time.Millisecond: "2"} {
		assert.Contains(t, Request{Timeout: timeout}.renderConfig(), `max-time = "`+expected+`"`)
	}
}
