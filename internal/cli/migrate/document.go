package migrate

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// checkMark starts the comment on each value that a person must confirm.
const checkMark = "CHECK: "

// entry is one value of a proposed file.
type entry struct {
	// key is a path, with dots.
	key string
	// value is anything that encodes as JSON, or a *yaml.Node.
	value any
	// check says what is not known about the value.
	check string
	// These are for what differs between the server's chart and a server on trial.
	notOnTrial, onlyOnTrial bool
}

// guess has a placeholder that the server loads, with the cause, in place of a value that is not known.
func guess(key, value, placeholder, cause string) entry {
	if value == "" {
		return entry{key: key, value: placeholder, check: "a placeholder: " + cause}
	}
	return entry{key: key, value: value}
}

// mapping nests the entries in order. One replaces an earlier one with its key.
func mapping(entries ...entry) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, e := range entries {
		value, err := nodeOf(e.value)
		if err != nil {
			return nil, err
		}
		var key *yaml.Node
		at := root
		for name := range strings.SplitSeq(e.key, ".") {
			key, at = member(at, name)
		}
		if *at, key.HeadComment = *value, ""; e.check != "" {
			key.HeadComment = checkMark + e.check
		}
	}
	return root, nil
}

// member adds an empty mapping if the key is new.
func member(parent *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(parent.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	key, value = &yaml.Node{Kind: yaml.ScalarNode, Value: name}, &yaml.Node{Kind: yaml.MappingNode}
	parent.Content = append(parent.Content, key, value)
	return key, value
}

// nodeOf goes through JSON, whose names Kubernetes' types have.
func nodeOf(value any) (*yaml.Node, error) {
	if node, ok := value.(*yaml.Node); ok {
		return node, nil
	}
	text, err := kubeyaml.Marshal(value)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	return document.Content[0], nil
}

// listOf returns a list of one mapping.
func listOf(entries ...entry) (*yaml.Node, error) {
	item, err := mapping(entries...)
	return &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item}}, err
}

// under puts a path before each key.
func under(path string, entries []entry) []entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].key = path + "." + entries[i].key
	}
	return entries
}

func fileOf(name, heading string, entries []entry) (File, error) {
	root, err := mapping(entries...)
	if err != nil {
		return File{}, err
	}
	var text bytes.Buffer
	for line := range strings.SplitSeq(heading, "\n") {
		text.WriteString("# " + line + "\n")
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return File{}, err
	}
	err = encoder.Close()
	return File{Name: name, Text: text.String()}, err
}
