package azuresim

import (
	"regexp"
	"slices"
	"strings"

	"sawmill.dev/sawmill/sim/azuresim/internal/catalog"
)

var filterTerm = regexp.MustCompile(`^\s*(\w+) eq '([^']*)'\s*$`)

type size struct {
	catalog.Size
	onDemand, spot float64
	hidden         bool
}

func (c *Cloud) findSize(name string) (*size, error) {
	for _, s := range c.sizes {
		if strings.EqualFold(s.Name, name) {
			return s, nil
		}
	}
	return nil, invalid("The value %s provided for the VM size is not valid.", name)
}

func (c *Cloud) onSize(name string, do func(*size)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.findSize(name)
	if err == nil {
		do(s)
	}
	return err
}

// HideSize leaves a size out of the Resource SKUs list. It can still be launched.
func (c *Cloud) HideSize(name string) error { return c.onSize(name, func(s *size) { s.hidden = true }) }

// parseFilter reads an OData filter of equalities, joined by "and", on some fields.
func parseFilter(r *request, fields ...string) (map[string]string, error) {
	wanted, filter := map[string]string{}, r.Query.Get("$filter")
	if filter == "" {
		return wanted, nil
	}
	for term := range strings.SplitSeq(filter, " and ") {
		match := filterTerm.FindStringSubmatch(term)
		if match == nil || !slices.Contains(fields, match[1]) {
			return nil, invalid("The filter term \"%s\" is not simulated: use eq on %v.", term, fields)
		}
		wanted[match[1]] = match[2]
	}
	return wanted, nil
}

func (c *Cloud) listSKUs(r *request) (object, error) {
	filter, err := parseFilter(r, "location")
	if err != nil {
		return nil, err
	}
	var skus []catalog.SKU
	if location, set := filter["location"]; !set || strings.EqualFold(location, c.Region()) {
		for _, s := range c.sizes {
			if !s.hidden {
				skus = append(skus, s.SKU(c.Region()))
			}
		}
		skus = append(skus, catalog.DiskSKU(c.Region()))
	}
	return list(r, skus, c.pageSize(200))
}
