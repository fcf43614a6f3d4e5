// Package client is the Go client of a Sawmill server: a connection with sound defaults, and typed errors.
package client

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	sawmillv1 "sawmill.dev/sawmill/proto/sawmill/v1"
)

// Config says which server to call, and for which cluster.
type Config struct {
	// Address is HOST:PORT, or a gRPC target with the scheme dns, unix or passthrough.
	Address string
	// Cluster is the cluster's name in the server's config. It may be empty for calls about the whole fleet.
	Cluster string
	// Credentials are needed by any server that is not on loopback.
	Credentials Credentials
	// DialOptions apply after the client's own, and so override them. A user agent of your own
	// keeps the server from checking that it can work with this client's release.
	DialOptions []grpc.DialOption
}

// Client is a connection to a server. It reconnects by itself, repeats no call that reached
// the server, and is safe for concurrent use. A unary call without a deadline gets DefaultTimeout.
type Client struct {
	address string
	cluster string
	conn    *grpc.ClientConn
}

// Dial returns a client, which connects on first use. It fails if a file of the credentials is wrong.
func Dial(cfg Config) (*Client, error) {
	options, err := dialOptions(cfg.Address, cfg.Credentials)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(cfg.Address, append(options, cfg.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("server address %q: %w", cfg.Address, err)
	}
	return &Client{address: cfg.Address, cluster: cfg.Cluster, conn: conn}, nil
}

// Cluster is the name to put in each request.
func (c *Client) Cluster() string { return c.cluster }

// Provisioning returns the service that launches machines. Its errors are *Error, but for the
// io.EOF that ends a stream.
func (c *Client) Provisioning() sawmillv1.ProvisioningServiceClient {
	return sawmillv1.NewProvisioningServiceClient(c.conn)
}

// LaunchTemplates returns the service that manages launch templates. Its errors are *Error.
func (c *Client) LaunchTemplates() sawmillv1.LaunchTemplateServiceClient {
	return sawmillv1.NewLaunchTemplateServiceClient(c.conn)
}

// Fleet returns the service that shows what the server is doing. Its errors are *Error.
func (c *Client) Fleet() sawmillv1.FleetServiceClient {
	return sawmillv1.NewFleetServiceClient(c.conn)
}

// NodeGroups returns the service that reads and changes pools in the cloud. Its errors are *Error.
func (c *Client) NodeGroups() sawmillv1.NodeGroupServiceClient {
	return sawmillv1.NewNodeGroupServiceClient(c.conn)
}

// Diagnostics returns the service that says what the server would do, and why. Its errors are *Error.
func (c *Client) Diagnostics() sawmillv1.DiagnosticsServiceClient {
	return sawmillv1.NewDiagnosticsServiceClient(c.conn)
}

// WaitConnected returns once the server is connected, or with an error when ctx ends.
func (c *Client) WaitConnected(ctx context.Context) error {
	for {
		state := c.conn.GetState()
		switch state {
		case connectivity.Ready:
			return nil
		case connectivity.Shutdown:
			return fmt.Errorf("the client of the Sawmill server at %s is closed", c.address)
		case connectivity.Idle:
			c.conn.Connect()
		}
		if !c.conn.WaitForStateChange(ctx, state) {
			return fmt.Errorf("cannot reach the Sawmill server at %s: %w", c.address, context.Cause(ctx))
		}
	}
}

// List returns all of the cluster's machines. If any page fails it returns none,
// because a caller takes a missing machine for a dead one.
func (c *Client) List(ctx context.Context) ([]*sawmillv1.Instance, error) {
	var instances []*sawmillv1.Instance
	for token := ""; ; {
		page, err := c.Provisioning().List(ctx, &sawmillv1.ListRequest{Cluster: c.cluster, PageToken: token})
		if err != nil {
			return nil, err
		}
		instances = append(instances, page.GetInstances()...)
		if token = page.GetNextPageToken(); token == "" {
			return instances, nil
		}
	}
}

// Close ends the connection and the calls on it.
func (c *Client) Close() error { return c.conn.Close() }
