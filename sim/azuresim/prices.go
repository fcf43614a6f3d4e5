package azuresim

import (
	"slices"
	"strings"
)

// SetPrice sets a size's Linux price for OnDemand or Spot, in dollars an hour. Zero removes its rows.
func (c *Cloud) SetPrice(name, capacityType string, price float64) error {
	if capacityType != OnDemand && capacityType != Spot {
		return invalid("The capacity type %q is neither %s nor %s.", capacityType, OnDemand, Spot)
	}
	return c.onSize(name, func(s *size) { *s.price(capacityType) = price })
}

// Price returns a size's Linux price for OnDemand or Spot, or zero for an unknown size.
func (c *Cloud) Price(name, capacityType string) (price float64) {
	_ = c.onSize(name, func(s *size) { price = *s.price(capacityType) }) // An unknown size has no price.
	return price
}

func (s *size) price(capacityType string) *float64 {
	if capacityType == Spot {
		return &s.spot
	}
	return &s.onDemand
}

// priceRow is an item of the retail prices API.
type priceRow struct {
	Currency      string  `json:"currencyCode"`
	RetailPrice   float64 `json:"retailPrice"`
	UnitPrice     float64 `json:"unitPrice"`
	Region        string  `json:"armRegionName"`
	Start         string  `json:"effectiveStartDate"`
	Meter         string  `json:"meterName"`
	Product       string  `json:"productName"`
	SKU           string  `json:"skuName"`
	Service       string  `json:"serviceName"`
	ServiceFamily string  `json:"serviceFamily"`
	Unit          string  `json:"unitOfMeasure"`
	Type          string  `json:"type"`
	Primary       bool    `json:"isPrimaryMeterRegion"`
	Size          string  `json:"armSkuName"`
}

func (s *size) priceRows(region string) []priceRow {
	var rows []priceRow
	add := func(kind, meter, product string, price, licence float64) {
		name := strings.ReplaceAll(strings.TrimPrefix(s.Name, "Standard_"), "_", " ") + meter
		product = "Virtual Machines " + strings.Fields(familyTitle(s.Family))[1] + " Series" + product
		if price > 0 {
			price += licence * float64(s.VCPUs)
			rows = append(rows, priceRow{
				"USD", price, price, region, "2025-01-01T00:00:00Z", name, product, name, "Virtual Machines", "Compute", "1 Hour", kind, true, s.Name,
			})
		}
	}
	// Linux is in the middle, so that neither the first row nor the last is right by luck.
	add("Consumption", "", " Windows", s.onDemand, 0.046)
	add("Consumption", "", "", s.onDemand, 0)
	if s.Spot {
		add("Consumption", " Spot", "", s.spot, 0)
		add("Consumption", " Spot", " Windows", s.spot, 0.009)
		add("Consumption", " Low Priority", "", s.onDemand/5, 0)
	}
	add("Reservation", "", "", s.onDemand*5000, 0)
	return rows
}

func (p *priceRow) matches(filter map[string]string) bool {
	for field, value := range map[string]string{
		"currencyCode": p.Currency, "armRegionName": p.Region, "serviceName": p.Service, "serviceFamily": p.ServiceFamily,
		"priceType": p.Type, "type": p.Type, "armSkuName": p.Size,
	} {
		if wanted, set := filter[field]; set && wanted != value {
			return false
		}
	}
	return true
}

func (c *Cloud) listPrices(r *request) (object, error) {
	filter, err := parseFilter(r, "currencyCode", "armRegionName", "serviceName", "serviceFamily", "priceType", "type", "armSkuName")
	if err != nil {
		return nil, err
	}
	var rows []priceRow
	for _, s := range c.sizes {
		rows = append(rows, slices.DeleteFunc(s.priceRows(c.Region()), func(row priceRow) bool { return !row.matches(filter) })...)
	}
	page, next, err := window(rows, r.Query.Get("$skip"), c.pageSize(1000))
	doc := object{"BillingCurrency": "USD", "Items": page, "Count": len(page), "NextPageLink": nil}
	if next != "" {
		doc["NextPageLink"] = r.link("$skip", next)
	}
	return doc, err
}
