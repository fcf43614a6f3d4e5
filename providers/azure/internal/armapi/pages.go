package armapi

import (
	"context"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"sawmill.dev/sawmill/providers"
)

// maxPages stops a listing whose links go round in a circle.
const maxPages = 1000

// EachPage hands over every page of a listing. Its error is classified, and means that the listing is incomplete.
func EachPage[P any](ctx context.Context, pager *runtime.Pager[P], take func(P)) error {
	for range maxPages {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return Classify(err)
		}
		if take(page); !pager.More() {
			return nil
		}
	}
	return providers.Errorf(providers.CloudUnavailable, "a listing did not end within %d pages", maxPages)
}

// LinkedPages reads a listing for which the SDK has no client. next returns a page's link to the following one, or "".
func LinkedPages[P any](pipeline runtime.Pipeline, first string, next func(P) string) *runtime.Pager[P] {
	return runtime.NewPager(runtime.PagingHandler[P]{
		More: func(last P) bool { return next(last) != "" },
		Fetcher: func(ctx context.Context, last *P) (P, error) {
			if last == nil {
				return getPage[P](ctx, pipeline, first)
			}
			return getPage[P](ctx, pipeline, next(*last))
		},
	})
}

func getPage[P any](ctx context.Context, pipeline runtime.Pipeline, link string) (page P, err error) {
	request, err := runtime.NewRequest(ctx, http.MethodGet, link)
	if err != nil {
		return page, err
	}
	response, err := pipeline.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page, runtime.NewResponseError(response)
	}
	err = runtime.UnmarshalAsJSON(response, &page)
	return page, err
}
