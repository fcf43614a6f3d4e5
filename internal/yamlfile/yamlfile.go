// Package yamlfile reads the YAML and JSON files that users write.
//
// Its errors give the file, the line, the cause and the fix. They quote no source line and no Secret.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// The limits on one file.
const (
	// MaxBytes is the largest file.
	MaxBytes = 4 << 20
	// MaxDepth is the deepest nesting of mappings and lists.
	MaxDepth = 64
	// MaxValues is the most keys and values, counting those that an alias repeats each time.
	MaxValues = 1_000_000
	// MaxExpandedBytes is the most text, counting what an alias repeats each time.
	MaxExpandedBytes = 4 * MaxBytes
)

// Read returns the documents of a file that are not empty.
func Read(path string) ([]Document, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// ReadBytes reads no more of a file than Parse needs to refuse one that is too large.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

// Parse is Read for bytes. Errors call them name.
func Parse(name string, data []byte) ([]Document, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s: the file is larger than %d MiB; split it", name, MaxBytes>>20)
	}
	text, err := toUTF8(name, data)
	if err != nil {
		return nil, err
	}
	roots, isJSON := parseJSON(text)
	if !isJSON {
		if roots, err = parseYAML(name, text); err != nil {
			return nil, err
		}
	}
	expansion := expander{file: name}
	var documents []Document
	for _, root := range roots {
		if node := expansion.expand(root, 0); !isNull(node) {
			documents = append(documents, Document{file: name, line: node.Line, node: node})
		}
	}
	if err := errors.Join(expansion.faults...); err != nil {
		return nil, err
	}
	return documents, nil
}
