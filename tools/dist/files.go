package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// epoch is the time of everything in a release. Zero would make tar warn.
var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// file leaves out owners, times and the umask, which differ between machines.
type file struct {
	content    []byte
	executable bool
}

// files is a tree, by paths with slashes.
type files map[string]file

// readFiles reads files and folders, without hidden files such as .DS_Store.
func readFiles(source fs.FS, roots ...string) (files, error) {
	tree := files{}
	var faults []error
	for _, root := range roots {
		faults = append(faults, fs.WalkDir(source, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || strings.Contains("/"+name, "/.") {
				return err
			}
			content, err := fs.ReadFile(source, name)
			tree[name] = file{content: content}
			return err
		}))
	}
	return tree, errors.Join(faults...)
}

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) under(dir string) files {
	moved := files{}
	for name, entry := range f {
		moved[path.Join(dir, name)] = entry
	}
	return moved
}

func (f files) tar() (file, error) {
	var out bytes.Buffer
	err := f.writeTar(&out)
	return file{content: out.Bytes()}, err
}

func (f files) tarGzip() (file, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	err := errors.Join(f.writeTar(compressor), compressor.Close())
	return file{content: out.Bytes()}, err
}

// writeTar lists folders too, so that their modes do not depend on who unpacks them.
func (f files) writeTar(out io.Writer) error {
	headers := map[string]*tar.Header{}
	for name, entry := range f {
		headers[name] = &tar.Header{Typeflag: tar.TypeReg, Mode: 0o644, Size: int64(len(entry.content))}
		if entry.executable {
			headers[name].Mode = 0o755
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			headers[dir+"/"] = &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}
		}
	}
	writer := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		header.Name, header.ModTime = name, epoch
		if err := writer.WriteHeader(header); err != nil {
			return err
		}
		if _, err := writer.Write(f[name].content); err != nil {
			return err
		}
	}
	return writer.Close()
}
