package main

import (
	"bytes"
	"encoding/pem"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// imageSpec describes an image that has one program, no base and no shell.
type imageSpec struct {
	program, version string
	license          file
}

// archive returns a tar of an OCI layout, whose one entry is the index of the platforms' images.
func (s imageSpec) archive(builds []build) (file, error) {
	var index v1.ImageIndex = empty.Index
	for _, built := range builds {
		image, err := s.image(built)
		if err != nil {
			return file{}, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Platform: &v1.Platform{OS: built.os, Architecture: built.arch}})
	}
	dir, err := os.MkdirTemp("", "sawmill-image")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)
	stored, err := layout.Write(dir, empty.Index)
	if err != nil {
		return file{}, err
	}
	if err := stored.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": s.version})); err != nil {
		return file{}, err
	}
	tree, err := readFiles(os.DirFS(dir), "blobs", "index.json", "oci-layout")
	if err != nil {
		return file{}, err
	}
	return tree.tar()
}

func (s imageSpec) image(built build) (v1.Image, error) {
	root, err := files{
		s.program:                           built.programs[s.program],
		"etc/ssl/certs/ca-certificates.crt": publicRoots(),
		"etc/passwd":                        {content: []byte("nonroot:x:65532:65532::/:/sbin/nologin\n")},
		"etc/group":                         {content: []byte("nonroot:x:65532:\n")},
		"licenses/LICENSE":                  s.license,
		"licenses/" + licensesName:          built.licenses,
	}.tarGzip()
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(root.content)), nil
	}, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(blank, &v1.ConfigFile{
		OS: built.os, Architecture: built.arch, Created: v1.Time{Time: epoch}, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + s.program}, User: "65532:65532", WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title": s.program, "org.opencontainers.image.version": s.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "make dist"}})
}

// publicRoots is Mozilla's CAs, as pinned in go.mod, less those that it trusts only in part: PEM cannot say that.
func publicRoots() file {
	var text []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return file{content: text}
}
