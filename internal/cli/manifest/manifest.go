// Package manifest finds the NodeClasses in files of Kubernetes objects.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"sawmill.dev/sawmill/internal/suggest"
	"sawmill.dev/sawmill/internal/yamlfile"
	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// File is a parsed file.
type File struct {
	name      string
	documents []yamlfile.Document
}

// Read parses a file, or stdin if the path is Stdin.
func Read(path string, stdin io.Reader) (File, error) {
	if path != Stdin {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return File{}, fmt.Errorf("%s is a folder; pass each file with its own -f", path)
		}
		documents, err := yamlfile.Read(path)
		return File{name: path, documents: documents}, err
	}
	const name = "<stdin>"
	data, err := io.ReadAll(io.LimitReader(stdin, yamlfile.MaxBytes+1))
	if err != nil {
		return File{}, fmt.Errorf("reading standard input: %w", err)
	}
	documents, err := yamlfile.Parse(name, data)
	return File{name: name, documents: documents}, err
}

// NodeClasses returns the file's objects of the provider's kinds. It skips other objects, unless
// they seem meant as NodeClasses. A file with no NodeClass is an error.
func (f File) NodeClasses(provider *sawmillv1.ProviderInfo) ([]NodeClass, error) {
	s := scan{file: f.name, provider: provider}
	if err := s.objects(f.documents); err != nil {
		return nil, err
	}
	if len(s.classes) > 0 {
		return s.classes, nil
	}
	holds := "it holds no object"
	if len(s.skipped) > 0 {
		holds = "it holds only " + suggest.List(s.skipped)
	}
	return nil, fmt.Errorf("%s:1: the file has no %s; %s", f.name, strings.Join(s.kindNames(), " or "), holds)
}

type scan struct {
	file     string
	provider *sawmillv1.ProviderInfo
	classes  []NodeClass
	skipped  []string
}

func (s *scan) objects(documents []yamlfile.Document) error {
	var faults []error
	for _, document := range documents {
		faults = append(faults, s.object(document))
	}
	return errors.Join(faults...)
}

func (s *scan) object(document yamlfile.Document) error {
	var head struct {
		APIVersion string                       `yaml:"apiVersion"`
		Kind       string                       `yaml:"kind"`
		Others     map[string]yamlfile.Document `yaml:",inline"`
	}
	if err := document.Decode(&head); err != nil {
		return err
	}
	if head.Kind == "" {
		return missingKind(document, head.Others)
	}
	if i := slices.Index(s.kindNames(), head.Kind); i >= 0 {
		class, err := readNodeClass(document, s.provider.GetNodeClassKinds()[i])
		s.classes = append(s.classes, NodeClass{Position: Position{File: s.file, Line: document.Line()}, Message: class, document: document})
		return err
	}
	if head.Kind == "List" || strings.HasSuffix(head.Kind, "NodeClassList") {
		return s.list(document)
	}
	if s.meantAsNodeClass(head.APIVersion, head.Kind) {
		return document.Errorf("kind", "%q is not a NodeClass kind of this cluster's cloud (%s); write %s",
			head.Kind, s.provider.GetName(), strings.Join(s.kindNames(), " or "))
	}
	s.skipped = append(s.skipped, head.Kind)
	return nil
}

func (s *scan) list(document yamlfile.Document) error {
	var list struct {
		header `yaml:",inline"`
		Items  []yamlfile.Document `yaml:"items"`
	}
	if err := document.Decode(&list); err != nil {
		return err
	}
	return s.objects(list.Items)
}

// meantAsNodeClass keeps a slip in the kind from making an object pass unchecked.
func (s *scan) meantAsNodeClass(apiVersion, kind string) bool {
	group, _, _ := strings.Cut(apiVersion, "/")
	_, near := suggest.Nearest(kind, s.kindNames())
	return near || strings.Contains(strings.ToLower(kind), "nodeclass") ||
		slices.ContainsFunc(s.provider.GetNodeClassKinds(), func(k *sawmillv1.NodeClassKind) bool { return k.GetGroup() == group })
}

func (s *scan) kindNames() []string {
	var names []string
	for _, kind := range s.provider.GetNodeClassKinds() {
		names = append(names, kind.GetKind())
	}
	return names
}

func missingKind(document yamlfile.Document, others map[string]yamlfile.Document) error {
	for key := range others {
		if _, near := suggest.Nearest(key, []string{"kind"}); near {
			return document.Errorf(key, `unknown key; did you mean "kind"?`)
		}
	}
	return document.Errorf("kind", "missing; every Kubernetes object needs apiVersion and kind")
}
