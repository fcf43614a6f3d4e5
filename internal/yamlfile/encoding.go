package yamlfile

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var byteOrderMark = []byte("\ufeff")

// toUTF8 also gives every line a plain LF, so that lines can be counted.
func toUTF8(name string, data []byte) ([]byte, error) {
	var fallback transform.Transformer = transform.Nop
	switch {
	case len(data) >= 2 && data[0] != 0 && data[1] == 0:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) >= 2 && data[0] == 0 && data[1] != 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save the file as UTF-8", name, err)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	lines := bytes.SplitAfter(text, []byte("\n"))
	for i, line := range lines {
		if !utf8.Valid(line) {
			return nil, fault(name, i+1, "the text is not UTF-8; save the file as UTF-8")
		}
		if bytes.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }) {
			return nil, fault(name, i+1, "the line holds a control character; remove it, and save the file as UTF-8")
		}
		// Files that were joined end to end keep their marks.
		lines[i] = bytes.TrimPrefix(line, byteOrderMark)
	}
	return bytes.Join(lines, nil), nil
}
