package main

import (
	"fmt"
	"os"
	"strings"
)

// source is the Markdown that the protos do not give: a head, an example under a "### " heading
// for each RPC, and from the next "## " heading on, a tail.
type source struct {
	path       string
	head, tail string
	examples   map[string]string
	// order is the RPCs' names as the file has them.
	order []string
}

func readSource(path string) (source, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return source{}, fmt.Errorf("the option source: %w", err)
	}
	sections := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n### ")
	read := source{path: path, head: sections[0], examples: map[string]string{}}
	for _, section := range sections[1:] {
		name, example, _ := strings.Cut(section, "\n")
		if _, repeated := read.examples[name]; repeated {
			return source{}, fmt.Errorf("%s has two examples of %s; merge them", path, name)
		}
		if last, tail, found := strings.Cut(example, "\n## "); found {
			example, read.tail = last, "## "+tail
		}
		read.examples[name], read.order = example, append(read.order, name)
	}
	return read, nil
}
