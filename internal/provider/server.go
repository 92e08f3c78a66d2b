package provider

import (
	"cmp"
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Address is the provider's source address.
const Address = "terraform.local/local/tenant"

// Serve runs the provider until the CLI stops it. In debug mode, it prints how a CLI can attach.
func Serve(version string, debugMode bool) error {
	if err := configureLogging(); err != nil {
		return err
	}
	ctx := context.Background()
	if cmp.Or(os.Getenv("GOGC"), os.Getenv("GOMEMLIMIT")) == "" {
		startMemoryLimit(ctx)
	}
	newProvider := func() provider.Provider { return &tenantProvider{version: version} }
	return providerserver.Serve(ctx, newProvider, providerserver.ServeOpts{Address: Address, Debug: debugMode})
}

// NewServer returns the provider's protocol server, for tests that run it in their own process.
func NewServer(version string) tfprotov6.ProviderServer {
	return providerserver.NewProtocol6(&tenantProvider{version: version})()
}
