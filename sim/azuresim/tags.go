package azuresim

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

const maxTags = 50

func checkTags(tags map[string]string) error {
	if len(tags) > maxTags {
		return badRequest("InvalidTagCount", "Too many tags: %d. The limit is %d.", len(tags), maxTags)
	}
	seen := map[string]bool{}
	for key, value := range tags {
		switch {
		case key == "" || strings.ContainsAny(key, `<>%&\?/`):
			return badRequest("InvalidTagNameCharacters", `The tag name '%s' is empty or has one of the reserved characters '<,>,%%,&,\,?,/'.`, key)
		case utf8.RuneCountInString(key) > 512:
			return badRequest("InvalidTagNameLength", "The tag name '%s' is longer than 512 characters.", key)
		case utf8.RuneCountInString(value) > 256:
			return badRequest("InvalidTagValueLength", "The value of the tag '%s' is longer than 256 characters.", key)
		case seen[strings.ToLower(key)]:
			return badRequest("DuplicateTagName", "The tag '%s' is given twice. Tag names ignore case.", key)
		}
		seen[strings.ToLower(key)] = true
	}
	return nil
}

// patchedTags returns the tags after a PATCH, which replaces all of them or none.
func patchedTags(body []byte, old map[string]string) (map[string]string, error) {
	patch, _, err := decode[struct {
		Tags map[string]string `json:"tags"`
	}](body)
	if err = cmp.Or(err, checkTags(patch.Tags)); err != nil || patch.Tags == nil {
		return old, err
	}
	return patch.Tags, nil
}
