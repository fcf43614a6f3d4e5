package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"
)

// release assembles the real source tree around programs whose content is their name and platform.
func release(t *testing.T, platformNames string) files {
	t.Helper()
	platforms, err := parsePlatforms(platformNames)
	require.NoError(t, err)
	var builds []build
	for _, target := range platforms {
		programs := files{}
		for _, name := range []string{"sawmill", "sawmill-shim", "sawmill-sim", "sawmillctl"} {
			programs[name] = file{content: fmt.Append(nil, name, " ", target), executable: true}
		}
		builds = append(builds, build{platform: target, programs: programs})
	}
	artifacts, err := assemble(os.DirFS("../.."), "1.2.3", builds)
	require.NoError(t, err)
	return artifacts
}

func untar(t *testing.T, in io.Reader) files {
	t.Helper()
	tree, reader := files{}, tar.NewReader(in)
	for header, err := reader.Next(); err != io.EOF; header, err = reader.Next() {
		require.NoError(t, err)
		require.True(t, header.ModTime.Equal(epoch), header.Name)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(reader)
			require.NoError(t, err)
			tree[header.Name] = file{content: content, executable: header.Mode == 0o755}
		}
	}
	return tree
}

func unpack(t *testing.T, archive file) files {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(archive.content))
	require.NoError(t, err)
	return untar(t, reader)
}

func TestAReleaseIsCompleteAndRepeatable(t *testing.T) {
	artifacts := release(t, "")
	require.Equal(t, []string{
		"checksums.txt", "sawmill-1.2.3.tgz", "sawmill-crds-1.2.3.tgz", "sawmill-shim-1.2.3.tgz", "sawmill-shim_1.2.3_image.tar",
		"sawmill_1.2.3_darwin_amd64.tar.gz", "sawmill_1.2.3_darwin_arm64.tar.gz", "sawmill_1.2.3_image.tar",
		"sawmill_1.2.3_linux_amd64.tar.gz", "sawmill_1.2.3_linux_arm64.tar.gz",
	}, artifacts.names())
	sums := string(artifacts["checksums.txt"].content)
	for _, name := range artifacts.names()[1:] {
		require.Contains(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256(artifacts[name].content), name))
	}
	require.Equal(t, sums, string(release(t, "darwin/arm64,linux/arm64 darwin/amd64 linux/amd64")["checksums.txt"].content))

	archive := unpack(t, artifacts["sawmill_1.2.3_darwin_arm64.tar.gz"])
	require.Equal(t, file{content: []byte("sawmillctl darwin/arm64"), executable: true}, archive["sawmillctl"])
	require.Subset(t, archive.names(), []string{"LICENSE", "README.md", "examples/nodepool.yaml", "deploy/charts/sawmill-shim/templates/_rules.tpl"})
	require.Contains(t, string(unpack(t, artifacts["sawmill-1.2.3.tgz"])["sawmill/Chart.yaml"].content), "\nversion: 1.2.3\nappVersion: \"1.2.3\"\n")
}

func TestEachImageIsWhatTheChartsExpect(t *testing.T) {
	artifacts := release(t, "linux/amd64 linux/arm64")
	for _, program := range []string{"sawmill", "sawmill-shim"} {
		dir := t.TempDir()
		for name, entry := range untar(t, bytes.NewReader(artifacts[program+"_1.2.3_image.tar"].content)) {
			require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), entry.content, 0o600))
		}
		top, err := layout.ImageIndexFromPath(dir)
		require.NoError(t, err)
		require.NoError(t, validate.Index(top))
		entries, err := top.IndexManifest()
		require.NoError(t, err)
		require.Len(t, entries.Manifests, 1)
		index, err := top.ImageIndex(entries.Manifests[0].Digest)
		require.NoError(t, err)
		images, err := index.IndexManifest()
		require.NoError(t, err)
		require.Len(t, images.Manifests, 2)

		for _, entry := range images.Manifests {
			image, err := index.Image(entry.Digest)
			require.NoError(t, err)
			config, err := image.ConfigFile()
			require.NoError(t, err)
			require.Equal(t, []string{"/" + program}, config.Config.Entrypoint)
			require.Equal(t, "65532:65532", config.Config.User)
			root := untar(t, mutate.Extract(image))
			require.Equal(t, file{content: fmt.Append(nil, program, " ", entry.Platform.String()), executable: true}, root[program])
			require.True(t, x509.NewCertPool().AppendCertsFromPEM(root["etc/ssl/certs/ca-certificates.crt"].content))
		}
	}
}

func TestPlatformsNarrowARelease(t *testing.T) {
	require.Equal(t, []string{"checksums.txt", "sawmill-1.2.3.tgz", "sawmill-crds-1.2.3.tgz", "sawmill-shim-1.2.3.tgz", "sawmill_1.2.3_darwin_arm64.tar.gz"},
		release(t, "darwin/arm64").names())
	_, err := parsePlatforms("linux/amd64 macos")
	require.ErrorContains(t, err, `no platform "macos"; choose from [linux/amd64 `)
}
