package yamlfile

import "go.yaml.in/yaml/v3"

// expander makes trees that have no aliases, merge keys or duplicate keys, within the limits.
type expander struct {
	file    string
	values  int
	bytes   int
	stopped bool
	faults  []error
	// reported keeps an alias from repeating its anchor's faults.
	reported map[*yaml.Node]bool
}

func (e *expander) expand(node *yaml.Node, depth int) *yaml.Node {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if !e.admit(node, line, depth) {
		return null(line)
	}
	expanded := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: line}
	if node.Kind == yaml.MappingNode {
		expanded.Content = e.expandMapping(node, depth+1)
		return expanded
	}
	for _, item := range node.Content {
		expanded.Content = append(expanded.Content, e.expand(item, depth+1))
	}
	return expanded
}

func (e *expander) admit(node *yaml.Node, line, depth int) bool {
	e.values++
	e.bytes += len(node.Value)
	switch {
	case e.stopped:
	case depth >= MaxDepth && node.Kind != yaml.ScalarNode:
		e.faults = append(e.faults, fault(e.file, line,
			"values nest more than %d deep; flatten them, and let no alias stand inside its own anchor", MaxDepth))
	case e.values > MaxValues || e.bytes > MaxExpandedBytes:
		e.faults = append(e.faults, fault(e.file, line,
			"with its aliases expanded the file has more than %d values or %d MiB; split it, or use fewer aliases",
			MaxValues, MaxExpandedBytes>>20))
	default:
		return true
	}
	e.stopped = true
	return false
}

func (e *expander) expandMapping(mapping *yaml.Node, depth int) []*yaml.Node {
	var content, merged []*yaml.Node
	lines := map[string]int{}
	for source, sourceValue := range entries(mapping) {
		key, value := e.expand(source, depth), e.expand(sourceValue, depth)
		first, repeated := lines[key.Value]
		switch {
		case e.stopped:
			return nil
		case key.Kind != yaml.ScalarNode:
			e.report(source, "a key must be text; quote a value that starts with { or [, and fill in any {{ template }}")
		case key.Tag == "!!merge":
			merged = append(merged, e.mergeSources(source, value)...)
		case repeated:
			e.report(source, "the key %q is already set on line %d; remove one, or put --- between two documents",
				safeKey(key.Value), first)
		default:
			lines[key.Value] = key.Line
			content = append(content, key, value)
		}
	}
	for _, source := range merged {
		for key, value := range entries(source) {
			if _, set := lines[key.Value]; !set {
				lines[key.Value] = key.Line
				content = append(content, key, value)
			}
		}
	}
	return content
}

func (e *expander) mergeSources(key, value *yaml.Node) []*yaml.Node {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			e.report(key, `"<<" merges only mappings; give it an alias of one, or a list of such aliases`)
			return nil
		}
	}
	return sources
}

func (e *expander) report(at *yaml.Node, format string, args ...any) {
	if e.reported == nil {
		e.reported = map[*yaml.Node]bool{}
	}
	if !e.reported[at] {
		e.reported[at] = true
		e.faults = append(e.faults, fault(e.file, at.Line, format, args...))
	}
}
