package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// getToolsDirectory returns the directory into which "make tools" installs.
func getToolsDirectory() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		panic(err)
	}
	return filepath.Join(cache, "terraform-provider-tenant")
}

// GetToolPath returns the path of a pinned program from conda-forge.
func GetToolPath(name string) string { return filepath.Join(getToolsDirectory(), "conda", "bin", name) }

// getStandaloneToolPath returns the path of a pinned program that is not from conda-forge.
func getStandaloneToolPath(name string) string {
	return filepath.Join(getToolsDirectory(), "bin", name)
}

var getRepositoryRoot = sync.OnceValue(func() string {
	goMod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// GetRepositoryPath returns the absolute path of a file in this checkout.
func GetRepositoryPath(path ...string) string {
	return filepath.Join(append([]string{getRepositoryRoot()}, path...)...)
}

// getModuleDirectory returns the source directory of module, at the version in go.mod.
func getModuleDirectory(ctx context.Context, module string) (string, error) {
	command := exec.CommandContext(ctx, "go", "mod", "download", "-json", module)
	command.Dir = getRepositoryRoot()
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("finding %s: %w\n%s", module, err, output)
	}
	var download struct{ Dir string }
	err = json.Unmarshal(output, &download)
	return download.Dir, err
}
