package armapi

// Value is what one of the SDK's optional fields holds, or zero.
func Value[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// Pointers is a map of texts, such as tags, as the SDK takes it.
func Pointers(texts map[string]string) map[string]*string {
	pointers := make(map[string]*string, len(texts))
	for key, text := range texts {
		pointers[key] = &text
	}
	return pointers
}
