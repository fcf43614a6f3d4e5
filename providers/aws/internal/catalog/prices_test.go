package catalog

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/internal/prices"
	"sawmill.dev/sawmill/sim/awssim"
)

func priceFile() *prices.File { return &prices.File{OnDemand: map[string]float64{"m5.large": 7}} }

func TestSpotPriceChangeKeepsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t, "", Config{})
		input := a.input(t, "")
		before, changes := a.list(t, input), a.changes.Load()
		require.NoError(t, a.sim.SetSpotPrice("m5.large", zoneA, 0.011))
		pass(DefaultSpotInterval + time.Minute)
		after := a.list(t, input)
		require.InEpsilon(t, 0.011, typeIn(t, after, "m5.large").Offerings[1].Price, 1e-9)
		shapes, offerings := differences(before, after)
		require.Empty(t, shapes)
		require.Equal(t, []string{"m5.large"}, offerings)
		require.Equal(t, changes+1, a.changes.Load())
	})
}

func TestSpotOutageSparesOnDemand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccountOn(t, awssim.Config{}, Config{})
		allow := a.denyLaterPages(spotAction)
		m5 := typeIn(t, a.list(t, a.input(t, "")), "m5.large")
		require.Equal(t, everywhere(obstacleNoPrice, "spot"), obstacles(m5))
		require.False(t, m5.Offerings[1].Priced)

		allow()
		pass(time.Minute)
		require.Empty(t, obstacles(typeIn(t, a.list(t, a.input(t, "")), "m5.large")))
	})
}

func TestPriceFallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		a := newAccountOn(t, awssim.Config{}, Config{PriceFile: priceFile(), Logger: zap.New(core)}).withoutSpot()
		input := a.input(t, "")
		expect := func(source string, price float64) {
			require.InEpsilon(t, price, typeIn(t, a.list(t, input), "m5.large").Offerings[0].Price, 1e-9)
			require.Equal(t, source, logs.All()[logs.Len()-1].ContextMap()["source"])
		}
		live := a.price(t, awssim.Pool{InstanceType: "m5.large", CapacityType: awssim.OnDemand})

		allow := a.denyLaterPages(onDemandAction)
		expect("file", 7)
		input.Class.Reservations = reserved(a.input(t, "")).Class.Reservations[:1]
		input.Class.Reservations[0].InstanceType = "c5.large"
		unpriced := typeIn(t, a.list(t, input), "c5.large")
		require.Equal(t, everywhere(obstacleNoPrice, "on-demand", "spot"), obstacles(unpriced))
		require.InEpsilon(t, 1e-4, unpriced.Offerings[len(unpriced.Offerings)-1].Price, 1e-9, "its reservation is usable, and not free")

		allow()
		pass(time.Minute)
		expect("cloud", live)

		a.denyLaterPages(onDemandAction)
		pass(onDemandInterval)
		expect("last_known", live)
	})
}

func TestMisspeltTypesInThePriceFileAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.WarnLevel)
		file := priceFile()
		file.OnDemand["M5.Large"], file.Spot = 1, map[string]float64{"m5.larg": 1}
		a := newAccount(t, "", Config{PriceFile: file, Logger: zap.New(core)})
		a.list(t, a.input(t, ""))
		require.Equal(t, 1, logs.FilterField(zap.String("types", "M5.Large, m5.larg")).Len())
	})
}

func TestSilentPricingAPIDoesNotHoldUpThePriceFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t, "", Config{PriceFile: priceFile()})
		a.sim.Intercept(func(call awssim.Call) {
			if call.Action == onDemandAction {
				<-call.Closed
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), 2*priceGrace)
		defer cancel()
		catalog, err := a.For(ctx, a.input(t, ""))
		require.NoError(t, err)
		require.Empty(t, obstacles(typeIn(t, catalog, "m5.large")))
	})
}

func TestNoPriceAtAllNamesTheFix(t *testing.T) {
	for name, tc := range map[string]struct {
		region   string
		isolated bool
		want     string
		asks     bool
	}{
		"refused":  {want: "let the server call pricing:GetProducts", asks: true},
		"isolated": {isolated: true, want: "isolated VPC"},
		"GovCloud": {region: "us-gov-west-1", want: "us-gov-west-1 has no Pricing API"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := newAccount(t, tc.region, Config{IsolatedVPC: tc.isolated}).withoutSpot()
				a.sim.Inject(awssim.Fault{Action: onDemandAction, Code: "AccessDeniedException"})
				_, err := a.For(t.Context(), a.input(t, ""))
				require.Equal(t, providers.InstanceTypeResolutionFailed, providers.ReasonOf(err))
				require.ErrorContains(t, err, tc.want)
				require.ErrorContains(t, err, "price file")
				require.Equal(t, tc.asks, a.sim.Calls()[onDemandAction] > 0)
			})
		})
	}
}

func TestSpotPricesAreReadAtTheSetInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAccount(t, "", Config{SpotInterval: time.Minute})
		a.list(t, a.input(t, ""))
		pass(90 * time.Second)
		require.Equal(t, 2, a.sim.Calls()[spotAction])
	})
}
