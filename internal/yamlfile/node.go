package yamlfile

import (
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
)

// entries yields the keys and values of a mapping, and nothing for any other node.
func entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// safeKey cuts off what may be a value, which joins its key when the space after the colon is missing.
func safeKey(key string) string {
	if end := strings.IndexAny(key, ":= "); end >= 0 {
		return key[:end+1] + "…"
	}
	return key
}

func null(line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: "null", Line: line}
}

func isNull(node *yaml.Node) bool {
	return node == nil || (node.Kind == yaml.ScalarNode && node.Tag == "!!null")
}
