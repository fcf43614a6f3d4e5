// Package pricing reads a region's prices for Linux VMs from the Azure Retail Prices API.
package pricing

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/azure/internal/armapi"
	"sawmill.dev/sawmill/providers/internal/prices"
)

// Prices is US dollars an hour. A spot price holds for the whole region, so its Market has no zone.
type Prices struct {
	OnDemand map[string]float64
	Spot     map[prices.Market]float64
}

type page struct {
	Items        []item
	NextPageLink string
}

type item struct {
	Size    string    `json:"armSkuName"`
	SKU     string    `json:"skuName"`
	Product string    `json:"productName"`
	Meter   string    `json:"meterName"`
	Price   float64   `json:"retailPrice"`
	From    time.Time `json:"effectiveStartDate"`
}

// Fetch returns every price, or fails.
func Fetch(ctx context.Context, clients *armapi.Clients) (Prices, error) {
	first := clients.PricesURL + "?" + strings.ReplaceAll(url.Values{
		"api-version": {"2023-01-01-preview"},
		"$filter":     {"priceType eq 'Consumption' and serviceName eq 'Virtual Machines' and armRegionName eq '" + clients.Region + "'"},
	}.Encode(), "+", "%20")
	pager := armapi.LinkedPages(clients.Prices, first, func(last page) string { return last.NextPageLink })
	onDemand, spot := current{}, current{}
	err := armapi.EachPage(ctx, pager, func(listed page) {
		for _, offer := range listed.Items {
			switch {
			case !offer.forLinuxVM():
			case strings.HasSuffix(offer.SKU, " Spot"):
				spot.consider(offer)
			default:
				onDemand.consider(offer)
			}
		}
	})
	if err == nil && len(onDemand) == 0 {
		err = providers.Errorf(providers.CloudUnavailable, "there are none for the region %q", clients.Region)
	}
	if err != nil {
		return Prices{}, fmt.Errorf("reading retail prices: %w", err)
	}
	found := Prices{OnDemand: map[string]float64{}, Spot: map[prices.Market]float64{}}
	for size, offer := range onDemand {
		found.OnDemand[size] = offer.Price
	}
	for size, offer := range spot {
		found.Spot[prices.Market{InstanceType: size}] = offer.Price
	}
	return found, nil
}

// forLinuxVM leaves out the other products that are listed under the same size's name.
func (i item) forLinuxVM() bool {
	return i.Size != "" && prices.Usable(i.Price) && !strings.HasSuffix(i.Product, " Windows") &&
		!strings.Contains(strings.ReplaceAll(i.Product, " ", ""), "CloudServices") && !strings.HasSuffix(i.Meter, " Low Priority")
}

// current is the offer in force for each size: the latest, and of those the cheapest.
type current map[string]item

func (c current) consider(offer item) {
	// One that starts later serves only if there is no other.
	if offer.From.After(time.Now()) {
		offer.From = time.Time{}
	}
	if best, known := c[offer.Size]; !known || offer.From.After(best.From) || (offer.From.Equal(best.From) && offer.Price < best.Price) {
		c[offer.Size] = offer
	}
}
