package main

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
)

func (p *page) paragraph(text string) {
	if text = strings.TrimSpace(text); text != "" {
		p.out.P("\n", text)
	}
}

func (p *page) table(columns ...string) {
	p.out.P()
	p.row(columns...)
	p.out.P("|", strings.Repeat("---|", len(columns)))
}

func (p *page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	p.out.P("| ", strings.Join(cells, " | "), " |")
}

var markup = strings.NewReplacer("*", `\*`, "<", `\<`, "$", `\$`, "[", `\[`)

// prose returns a comment as one line that Markdown shows as it is.
func prose(comments protogen.CommentSet) string {
	return markup.Replace(strings.Join(strings.Fields(string(comments.Leading)), " "))
}

func code[Text ~string](text Text) string { return fmt.Sprintf("`%s`", text) }

func link[Text ~string](heading Text) string {
	return fmt.Sprintf("[%s](#%s)", heading, strings.ToLower(string(heading)))
}

func capitalize(text string) string {
	first := min(1, len(text))
	return strings.ToUpper(text[:first]) + text[first:]
}
