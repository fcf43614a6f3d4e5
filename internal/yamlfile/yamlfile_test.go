package yamlfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"sawmill.dev/sawmill/internal/yamlfile"
)

type settings struct {
	Account string            `yaml:"account"`
	Version string            `yaml:"version"`
	Wait    time.Duration     `yaml:"wait"`
	Count   int32             `yaml:"count"`
	Share   *float64          `yaml:"share"`
	Enabled bool              `yaml:"enabled"`
	Zones   []string          `yaml:"zones"`
	Tags    map[string]string `yaml:"tags"`
	Token   yamlfile.Secret   `yaml:"token"`
	Inner   *settings         `yaml:"inner"`
}

func decode(text string) (settings, error) {
	var got settings
	documents, err := yamlfile.Parse("f.yaml", []byte(text))
	if err != nil {
		return got, err
	}
	if len(documents) != 1 {
		return got, fmt.Errorf("got %d documents", len(documents))
	}
	return got, documents[0].Decode(&got)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "account: 012345678901\nversion: 1.30\nwait: 90s\ncount: 2.0\nenabled: yes\nzones: [a, no]\ntags: {k: é😀}\n"
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(plain)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain":            plain,
		"BOM":              "\ufeff" + plain,
		"BOM after a join": "---\n\ufeff" + plain,
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16, no mark":  utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"empty documents":  "# top\n---\n---\n" + plain + "---\n# end\n",
		"merge keys":       "<<: [{version: 1.30, wait: 1s}, {version: 2}]\n" + strings.Replace(plain, "version: 1.30\n", "", 1),
		"JSON with tabs": "{\n\t\"account\": \"012345678901\",\n\t\"version\": 1.30, \"wait\": \"90s\", \"count\": 2, \"enabled\": true,\n" +
			"\t\"zones\": [\"a\", \"no\"], \"inner\": null, \"tags\": {\"k\": \"\\u00e9\\ud83d\\ude00\"}\n}",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := decode(text)
			require.NoError(t, err)
			require.Equal(t, settings{
				Account: "012345678901", Version: "1.30", Wait: 90 * time.Second, Count: 2, Enabled: true,
				Zones: []string{"a", "no"}, Tags: map[string]string{"k": "é😀"},
			}, got)
		})
	}
}

func TestFaultsGiveLineCauseAndFix(t *testing.T) {
	for text, want := range map[string][]string{
		"inner:\n\tcount: 1":                {"f.yaml:2: the line is indented with a tab", "spaces"},
		"inner:\n  count: 1\n\n\twait: 1s":  {"f.yaml:4: the line is indented with a tab"},
		"count: 1\nwait: 1s\ncount: 2":      {`f.yaml:3: the key "count" is already set on line 1`},
		"{\"count\": 1,\n\"count\": 2}":     {`f.yaml:2: the key "count" is already set on line 1`},
		"inner:\n  acount: a\n  wait: 60":   {`f.yaml:2: inner.acount: unknown key; did you mean "account"?`, "f.yaml:3: inner.wait: the duration 60 has no unit; add one, as in 60s or 60m"},
		"zones: a\ntags: [a]\naccount: [a]": {"f.yaml:1: zones: found a single value, but want a list", "f.yaml:2: tags: found a list, but want a mapping", "f.yaml:3: account: found a list"},
		"count: 1.5\nshare: 7%\nenabled: 2": {`count: "1.5" is not a whole number`, `share: "7%" is not a number`, "write true or false"},
		"inner:\n\tcount: 1\n\twait: 1s":    {"f.yaml:2: the line is indented with a tab", "f.yaml:3: the line is indented with a tab"},
		"```yaml\ncount: 1\n```":            {"f.yaml:1: the line is a Markdown fence", "f.yaml:3: the line is a Markdown fence"},
		"account:\u00a0a\ncount: 1":         {"f.yaml:1: the line has a no-break space"},
		"{\n\t// note\n\t\"count\": 1\n}":   {"f.yaml:2: neither YAML nor JSON has such comments"},
		"count: 3000000000":                 {"whole number of 32 bits"},
		"wait: 1d":                          {`"1d" is not a duration`},
		"zones:\n- a\n-\n":                  {"f.yaml:3: zones[1]: the item is empty"},
		"count: 1\naccount: *a":             {"f.yaml:2: an alias has no anchor"},
		"count: 1\naccount: caf\xe9":        {"f.yaml:2: the text is not UTF-8"},
		"count: 1\naccount: a\x1b":          {"f.yaml:2: the line holds a control character"},
		"count: 1\naccount: a: b":           {"f.yaml:2: invalid YAML", "quote a value"},
		"account: {{ .Values.account }}":    {"f.yaml:1: a key must be text"},
		"account: !Ref a":                   {"tags are not supported"},
		"zones: [*]":                        {"quote a value that starts with *"},
		"<<: a":                             {"merges only mappings"},
	} {
		t.Run(text, func(t *testing.T) {
			_, err := decode(text)
			for _, part := range want {
				require.ErrorContains(t, err, part)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"size":           {strings.Repeat("#", yamlfile.MaxBytes+1), "larger than 4 MiB"},
		"JSON nesting":   {strings.Repeat("[", 100_000), "nest more than 64 deep"},
		"YAML nesting":   {strings.Repeat("- ", 65) + "x", "nest more than 64 deep"},
		"cycle":          {"a: &a [*a]", "inside its own anchor"},
		"merge cycle":    {"a: &a {<<: *a}", "inside its own anchor"},
		"aliased values": {doubling, "aliases expanded"},
		"aliased text":   {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "aliases expanded"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := yamlfile.Parse("f.yaml", []byte(tc.text))
			require.ErrorContains(t, err, tc.want)
		})
	}
	_, err := yamlfile.Parse("f.yaml", []byte(strings.Repeat("- ", yamlfile.MaxDepth)+"x"))
	require.NoError(t, err)
}

func TestReadFindsDocumentsAndKeys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yaml")
	require.NoError(t, os.WriteFile(path, []byte("a: 1\n---\n# note\nb:\n  - c: 1\n    d.e/f: 2\n"), 0o600))
	documents, err := yamlfile.Read(path)
	require.NoError(t, err)
	require.Len(t, documents, 2)
	require.Equal(t, 4, documents[1].Line())
	require.EqualError(t, documents[1].Errorf("b[0].d.e/f", "bad"), path+":6: b[0].d.e/f: bad")
	require.EqualError(t, documents[1].At("b").Errorf("[0].absent", "bad"), path+":5: b[0].absent: bad")
}
