package main

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
)

//go:embed archive-readme.md
var archiveReadme []byte

// assemble returns every file of a release.
func assemble(source fs.FS, version string, builds []build) (files, error) {
	shared, err := readFiles(source, "LICENSE", "docs", "examples", "deploy/aws", "deploy/azure")
	if err != nil {
		return nil, err
	}
	shared["README.md"] = file{content: archiveReadme}

	artifacts := files{}
	for _, name := range []string{"sawmill", "sawmill-crds", "sawmill-shim"} {
		chart, err := readChart(source, name, version)
		if err != nil {
			return nil, err
		}
		maps.Copy(shared, chart.under(chartsDir))
		if artifacts[name+"-"+version+".tgz"], err = chart.tarGzip(); err != nil {
			return nil, err
		}
	}

	var linux []build
	for _, built := range builds {
		archive := maps.Clone(shared)
		maps.Copy(archive, built.programs)
		archive[licensesName] = built.licenses
		if artifacts[fmt.Sprintf("sawmill_%s_%s_%s.tar.gz", version, built.os, built.arch)], err = archive.tarGzip(); err != nil {
			return nil, err
		}
		if built.os == "linux" {
			linux = append(linux, built)
		}
	}
	if len(linux) > 0 {
		for _, program := range []string{"sawmill", "sawmill-shim"} {
			spec := imageSpec{program: program, version: version, license: shared["LICENSE"]}
			if artifacts[fmt.Sprintf("%s_%s_image.tar", program, version)], err = spec.archive(linux); err != nil {
				return nil, fmt.Errorf("the image of %s: %w", program, err)
			}
		}
	}
	artifacts["checksums.txt"] = checksums(artifacts)
	return artifacts, nil
}

// checksums is what "sha256sum -c" reads.
func checksums(artifacts files) file {
	var text []byte
	for _, name := range artifacts.names() {
		text = fmt.Appendf(text, "%x  %s\n", sha256.Sum256(artifacts[name].content), name)
	}
	return file{content: text}
}
