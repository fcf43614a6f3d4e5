package instance

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"sawmill.dev/sawmill/providers"
	"sawmill.dev/sawmill/providers/internal/lifetime"
)

const (
	pageSize = 1000
	// openPages bounds a listing's memory, and the cores that it takes.
	openPages = 2
)

// describe gives take every page, one at a time and in any order, or fails. The SDK takes longer to
// parse a page than EC2 to send it, so the next is asked for as soon as its token has arrived.
func (s *Store) describe(ctx context.Context, take func(page []*Instance, askedAt time.Time), filters ...types.Filter) error {
	pages, ctx := errgroup.WithContext(ctx)
	pages.SetLimit(openPages)
	var taking sync.Mutex
	for token, more := "", true; more; {
		input := &ec2.DescribeInstancesInput{Filters: filters, MaxResults: aws.Int32(pageSize)}
		if token != "" {
			input.NextToken = aws.String(token)
		}
		next := make(chan string, 1)
		pages.Go(func() error {
			defer close(next)
			askedAt := time.Now()
			page, err := lifetime.Guard(func() ([]*Instance, error) { return s.describePage(ctx, input, next) })
			if err == nil {
				taking.Lock()
				defer taking.Unlock()
				take(page, askedAt)
			}
			return err
		})
		token, more = <-next
	}
	return pages.Wait()
}

// describePage sends the next page's token, if there is one, at most once.
func (s *Store) describePage(ctx context.Context, input *ec2.DescribeInstancesInput, next chan<- string) ([]*Instance, error) {
	var sent string
	send := func(token string) {
		if sent == "" && token != "" {
			sent = token
			next <- token
		}
	}
	page, err := s.ec2.DescribeInstances(ctx, input, func(options *ec2.Options) {
		options.HTTPClient = tokenSpotter{client: options.HTTPClient, spotted: send}
	})
	if err != nil {
		return nil, err
	}
	token := aws.ToString(page.NextToken)
	if send(token); sent != token {
		// The call was repeated after its token had been used, so the pages may not join up.
		return nil, providers.Errorf(providers.CloudUnavailable, "EC2 gave two different answers for one page of instances; retry")
	}
	var instances []*Instance
	for _, reservation := range page.Reservations {
		for _, described := range reservation.Instances {
			instances = append(instances, FromEC2(described))
		}
	}
	return instances, nil
}

// tokenSpotter finds an answer's token before the SDK parses it.
type tokenSpotter struct {
	client  aws.HTTPClient
	spotted func(token string)
}

func (t tokenSpotter) Do(request *http.Request) (*http.Response, error) {
	response, err := t.client.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("reading a page of instances: %w", err)
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	// Text in XML cannot hold "<". A token with an escape is left to the SDK.
	_, rest, _ := bytes.Cut(body, []byte("<nextToken>"))
	if token, _, whole := bytes.Cut(rest, []byte("</nextToken>")); whole && !bytes.ContainsAny(token, "&<\r") {
		t.spotted(string(token))
	}
	return response, nil
}
