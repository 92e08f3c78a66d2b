// Package curl sends an HTTP request from inside a container, with curl.
package curl

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/util/exec"

	"terraform-provider-tenant/internal/kube"
)

const (
	// maxResponseSize is the number of bytes of a response that are read.
	maxResponseSize = 64 << 10
	// DefaultStartTimeout is the time for starting curl, in addition to the timeout of the request.
	DefaultStartTimeout = 15 * time.Second
)

// Container identifies the container that runs curl.
type Container struct{ Namespace, Pod, Name string }

func (c Container) String() string { return fmt.Sprintf("container %q of pod %q", c.Name, c.Pod) }

// ErrNoCurl means that a container has no curl that can send the request.
var ErrNoCurl = errors.New("there is no curl")

var errStartTimeout = errors.New("the kubelet did not start curl within the start timeout")

// Error means that curl sent a request, and received no response.
type Error struct {
	ExitCode int
	Message  string
}

func (e *Error) Error() string { return e.Message }

// Request is one run of curl.
type Request struct {
	URLs    []string
	Headers map[string]string
	// Options holds more of curl's long options. A flag has the value "".
	Options map[string]string
	Timeout time.Duration
	// StartTimeout is how long the kubelet may take to start curl.
	StartTimeout time.Duration
}

// renderConfig returns what curl reads on standard input. Arguments would reach the API server's audit log.
func (r Request) renderConfig() string {
	var config strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
	set := func(option, value string) {
		if value != "" {
			option += ` = "` + quote.Replace(value) + `"`
		}
		config.WriteString(option + "\n")
	}
	for _, flag := range []string{"silent", "show-error", "include", "globoff"} {
		set(flag, "")
	}
	set("proto", "=http,https")
	set("noproxy", "*")
	// Old versions of curl accept only whole seconds.
	set("max-time", formatSeconds((r.Timeout + time.Second - 1).Truncate(time.Second)))
	for _, option := range slices.Sorted(maps.Keys(r.Options)) {
		set(option, r.Options[option])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		set("header", name+": "+r.Headers[name])
	}
	for _, url := range r.URLs {
		set("url", url)
	}
	return config.String()
}

func formatSeconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) }

// Send returns the head and the start of the body. Any error but an [Error] means that no request was sent.
func (r Request) Send(ctx context.Context, client *kube.Client, container Container) (string, error) {
	output, _, err := r.execCurl(ctx, client, container)
	return output, err
}

// SendBatch sends a GET request to each URL in turn, with one run of curl. It returns nil unless
// every response was read whole within timeout, because curl cannot say which URL an error belongs to.
func SendBatch(ctx context.Context, client *kube.Client, container Container, urls []string, timeout time.Duration) []string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	separator := rand.Text()
	request := Request{URLs: urls, Options: map[string]string{"write-out": separator}, Timeout: timeout, StartTimeout: timeout}
	output, message, err := request.execCurl(ctx, client, container)
	responses := strings.Split(output, separator)
	if err != nil || message != "" || len(responses) != len(urls)+1 {
		return nil
	}
	return responses[:len(urls)]
}

// execCurl returns curl's standard output, and the first line of its standard error.
func (r Request) execCurl(ctx context.Context, client *kube.Client, container Container) (output, message string, _ error) {
	ctx, stop := context.WithTimeout(ctx, r.Timeout+DefaultStartTimeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	startTimer := time.AfterFunc(r.StartTimeout, func() { cancel(errStartTimeout) })
	defer startTimer.Stop()

	stdout, stderr := &limitedBuffer{onFull: stop}, &limitedBuffer{onFull: stop}
	err := client.Exec(ctx, kube.Command{
		Namespace: container.Namespace, Pod: container.Pod, Container: container.Name,
		// -q must come first. It skips a .curlrc, which could follow redirects or change the method.
		Args:  []string{"curl", "-q", "--config", "-"},
		Stdin: notifyingReader{strings.NewReader(r.renderConfig()), func() { startTimer.Stop() }}, Stdout: stdout, Stderr: stderr,
	})

	exit, exited := errors.AsType[exec.ExitError](err)
	message, _, _ = strings.Cut(stderr.String(), "\n")
	switch output = stdout.String(); {
	case err == nil, len(output) == maxResponseSize:
		return output, message, nil
	case strings.Contains(message, "cacert"):
		// Newer versions of curl look for the file while they read their options.
		return "", message, &Error{exitCAFile, fmt.Sprintf("%.200s", message)}
	case isCommandNotFound(err.Error()+message) || (exited && (exit.ExitStatus() == exitUnknownOption || exit.ExitStatus() >= exitCannotRun)):
		return "", message, fmt.Errorf("%w in %s", ErrNoCurl, container)
	case exited:
		return "", message, &Error{exit.ExitStatus(), fmt.Sprintf("%.200s", strings.TrimSuffix(message, "."))}
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return "", message, fmt.Errorf("cannot run curl in %s: %w", container, err)
}

// Some of curl's exit codes, and the shell's for a program that cannot be run.
const (
	ExitNoSuchHost    = 6
	ExitTimeout       = 28
	exitCAFile        = 77
	exitUnknownOption = 2
	exitCannotRun     = 126
)

// isCommandNotFound matches the message of runc and of crun.
func isCommandNotFound(message string) bool { return strings.Contains(message, "not found in $PATH") }

// notifyingReader calls onRead, which shows that the stream to the container is open.
type notifyingReader struct {
	reader io.Reader
	onRead func()
}

func (w notifyingReader) Read(p []byte) (int, error) {
	w.onRead()
	return w.reader.Read(p)
}

// limitedBuffer keeps the first maxResponseSize bytes, and calls onFull when it has them. It locks
// because a stream that was cancelled may still write.
type limitedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
	onFull func()
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buffer.Write(p[:min(len(p), maxResponseSize-b.buffer.Len())])
	if b.buffer.Len() == maxResponseSize {
		b.onFull()
	}
	return len(p), nil
}

func (b *limitedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
