package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// shell runs a script in dir, where $SOURCE is Sawmill's tree.
func shell(t *testing.T, dir, version, script string) (string, error) {
	t.Helper()
	source, err := filepath.Abs("../..")
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "SOURCE=" + source, "VERSION=" + version, "GIT_COMMITTER_DATE=2026-03-04T12:00:00Z",
	}
	out, err := command.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func TestAGivenVersionMustSuitChartsAndImages(t *testing.T) {
	const script = `sh "$SOURCE/tools/version.sh"`
	for given, want := range map[string]string{"1.2.3": "1.2.3", "v0.10.0-rc.1": "0.10.0-rc.1", "1.0.0-acme-2.0a": "1.0.0-acme-2.0a"} {
		got, err := shell(t, t.TempDir(), given, script)
		require.NoError(t, err, got)
		require.Equal(t, want, got)
	}
	for _, given := range []string{"v", "latest", "1.2", "01.2.3", "1.2.3+build", "1.2.3-", "1.2.3-a-", "1.2.3-01", "1.2.3\nx", "1.2.3-" + strings.Repeat("a", 45)} {
		got, err := shell(t, t.TempDir(), given, script)
		require.Error(t, err, given)
		require.Contains(t, got, "give one such as 1.2.3")
	}
}

func TestTheVersionComesFromGitOrItsArchive(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	const (
		commit   = `mkdir tools; cp "$SOURCE/tools/version.sh" tools; cp "$SOURCE/.gitattributes" .; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a; `
		archive  = `mkdir out; git archive HEAD | tar -x -C out; cd out; `
		untagged = `^0\.0\.0-20260304-[0-9a-f]{12}`
	)
	for steps, want := range map[string]string{
		``:                                      untagged + `$`,
		archive:                                 untagged + `$`,
		`git tag vintage; `:                     untagged + `$`,
		`git tag v1.2.3; touch a;`:              untagged + `\.dirty$`,
		`git tag v1.2.3-rc.1; `:                 `^1\.2\.3-rc\.1$`,
		`rm -rf .git; `:                         `^0\.0\.0-unknown$`,
		`git tag v1.2.3; git tag v1.2.3-rc.1; `: `^1\.2\.3$`,
		`git tag v1.2.3; git tag v1.2.3-rc.1; ` + archive: `^1\.2\.3$`,
	} {
		got, err := shell(t, t.TempDir(), "", "{ "+commit+"} 2>/dev/null; "+steps+" sh tools/version.sh")
		require.NoError(t, err, got)
		require.Regexp(t, want, got, steps)
	}
}
