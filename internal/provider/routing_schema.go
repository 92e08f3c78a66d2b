package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/setdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-tenant/internal/routing"
)

func (r *routingResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:             schemaVersion,
		MarkdownDescription: "Manages a tenant's Services for the shared backends, and the Istio objects that redirect requests for them to the legacy environment.",
		Attributes: map[string]schema.Attribute{
			"tenant_id": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The tenant's namespace, which must exist. It is the only argument whose change replaces the resource.",
				PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
			},
			"services": newNestedMap(schema.MapNestedAttribute{
				Required:            true,
				MarkdownDescription: fmt.Sprintf("From 1 to %d Services, by name. They exist whether or not the redirect is enabled.", routing.MaxServices),
			}, newServiceAttributes()),
			"redirect_enabled": newBoolWithDefault("Whether requests from the tenant's pods are routed to `edge`.", false),
			"edge":             newEdgeAttribute(),
			"analysis":         newAnalysisAttribute(),
			"waypoint":         newWaypointAttribute(),
			"common_tenants": schema.SetAttribute{
				ElementType: types.StringType, Optional: true, Computed: true,
				MarkdownDescription: fmt.Sprintf("Tenants that are never redirected, regardless of `redirect_enabled`. Default `[%q]`.", routing.DefaultCommonTenant),
				Default:             setdefault.StaticValue(newStringSet(routing.DefaultCommonTenant)),
			},
			"cluster_domain": newStringWithDefault("The cluster's DNS domain.", routing.DefaultClusterDomain, useStateIfEquivalent(routing.NormalizeHost)),
			"labels":         newMapAttribute("Labels for every object."),
			"annotations":    newMapAttribute("Annotations for every object."),
			"adopt_existing": newBoolWithDefault("Whether to adopt existing objects that have the desired names, in place. "+
				"A create, and the update that enables this argument, also adopt the objects that another state has for this tenant.", false),
			"timeouts": newTimeoutsAttribute(ctx),

			"id": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "The same as `tenant_id`.",
				PlanModifiers:       []planmodifier.String{defaultToSibling("tenant_id")},
			},
			"owner_id": schema.StringAttribute{
				Computed:            true,
				MarkdownDescription: "A random ID that the resource's objects have in the annotation `" + routing.AnnotationOwner + "`.",
				PlanModifiers:       []planmodifier.String{stringplanmodifier.UseStateForUnknown()},
			},
			"redirect_active": schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether any service is redirected."},
			"objects": schema.MapAttribute{
				ElementType: types.StringType, Computed: true,
				MarkdownDescription: "A summary of each object, by `Kind/name`. If a live object has drifted, a refresh replaces its summary with the fields that differ, and the next apply restores it.",
			},
		},
	}
}

// requiredMarker starts the description of a required attribute of a map's element. With Required
// set, the framework would report it as missing from a null element, so ValidateConfig enforces it, and
// templates/resources/routing.md.tmpl lists the attribute as required.
const requiredMarker = "**Required.** "

func newServiceAttributes() map[string]schema.Attribute {
	targetPort := schema.StringAttribute{
		Optional: true, Computed: true,
		MarkdownDescription: "The pods' port, as a number or a name. Defaults to `port`.",
		PlanModifiers:       []planmodifier.String{defaultToPort()},
	}
	return map[string]schema.Attribute{
		"port":        newIntegerAttribute(requiredMarker + "The Service's port, to which applications send requests without TLS."),
		"selector":    newMapAttribute(requiredMarker + "The labels of the tenant's own pods for this service. Gateways always reach those pods, and so does every client while the redirect is disabled."),
		"target_port": targetPort,
		"port_name":   newStringWithDefault("The name of the port.", routing.DefaultPortName),
		"protocol": newStringWithDefault("The application protocol of `port`: `http`, `http2` or `grpc`. The last two use HTTP/2 to the edge and to local pods.",
			string(routing.ProtocolHTTP), useStateIfEquivalent(normalizeToken)),
		"redirect": newBoolWithDefault("Whether this service is redirected. With `false`, its requests stay in this cluster.", true),
		"check_path": newStringAttribute("A health check path, such as `/auth-api`. A backend must respond to a request for it (GET, or an empty gRPC call) before this service's requests move to an edge. " +
			"Without it, the edge check requests `/`, which cannot show that a backend responds."),
		"local":       newLocalAttribute(),
		"labels":      newMapAttribute("Labels for this Service. They override the resource's."),
		"annotations": newMapAttribute("Annotations for this Service. They override the resource's."),
		"extra_ports": newNestedMap(schema.MapNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Additional ports, by name. They are never redirected. A null entry is ignored.",
		}, map[string]schema.Attribute{
			"port":         newIntegerAttribute(requiredMarker + "The Service's port."),
			"target_port":  targetPort,
			"protocol":     newStringWithDefault("`TCP`, `UDP` or `SCTP`.", routing.DefaultProtocol, useStateIfEquivalent(routing.NormalizeProtocol)),
			"app_protocol": newStringAttribute("The application protocol, such as `http` or `grpc`."),
		}),
	}
}

func newLocalAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Selects the requests that stay in this cluster while the others are redirected, as for a canary. One match is enough.",
		Attributes: map[string]schema.Attribute{
			"headers": newSensitiveMapAttribute("Matches a request that has one of these headers, with exactly that value.", normalizeToken),
			"cookies": newSensitiveMapAttribute("Matches a request that has one of these cookies, with exactly that value, among any other cookies.", strings.TrimSpace),
			"path_prefixes": schema.SetAttribute{
				ElementType: types.StringType, Optional: true,
				MarkdownDescription: fmt.Sprintf("Matches up to %d paths and the paths below them. `/api/v2` does not match `/api/v20`.", routing.MaxPathPrefixes),
			},
			"percent": newIntegerAttribute("The percentage of all other requests, as a whole number from 0 to 100. They are selected at random, unless `sticky` is set."),
			"sticky": schema.SingleNestedAttribute{
				Optional: true,
				MarkdownDescription: "Session affinity for `percent`, by exactly one of `header` and `cookie`. Requests with the same value always take the same route, " +
					"and a higher percentage moves no value back to the edge. A request without the value goes to the edge.",
				Attributes: map[string]schema.Attribute{
					"header": newStringAttribute("The name of the header, such as `x-user-id`.", useStateIfEquivalent(normalizeToken)),
					"cookie": newStringAttribute("The name of the cookie, such as `SESSION`."),
				},
			},
		},
	}
}

func newEdgeAttribute() schema.Attribute {
	sameHost, sameDuration := useStateIfEquivalent(routing.NormalizeHost), useStateIfEquivalent(routing.NormalizeDuration)
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "The legacy environment's load balancer. It is required while the redirect is enabled.",
		Attributes: map[string]schema.Attribute{
			"host": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "The `Host` header that the legacy environment receives, and the name in its certificate.",
				PlanModifiers:       []planmodifier.String{sameHost},
			},
			"tls": schema.BoolAttribute{
				Required:            true,
				MarkdownDescription: "Whether the proxy originates TLS. There is no default: an internal load balancer may not offer TLS, and without it a public one receives tokens in clear text.",
			},
			"address": schema.StringAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The fully qualified DNS name or the IP address to connect to. Defaults to `host`.",
				PlanModifiers:       []planmodifier.String{defaultToSibling("host"), sameHost},
			},
			"port": schema.NumberAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The port to connect to. Default `80`, or `443` with `tls`.",
				Validators:          requireWholeNumber(),
				PlanModifiers:       []planmodifier.Number{defaultToSchemePort()},
			},
			"ca_file":                 newStringAttribute("The path of a CA bundle in the proxy's container. Defaults to the proxy's system bundle."),
			"client_certificate_file": newStringAttribute("The path of a client certificate in the proxy's container, for mutual TLS. It requires `tls` and `client_key_file`."),
			"client_key_file":         newStringAttribute("The path of the client certificate's private key in the proxy's container."),
			"connect_timeout":         newStringWithDefault("The timeout for each of up to three connection attempts.", routing.DefaultConnectTimeout, sameDuration),
			"idle_timeout":            newStringWithDefault("How long an idle connection stays open. Keep it below the load balancer's idle timeout.", routing.DefaultIdleTimeout, sameDuration),
			"request_timeout":         newStringAttribute("The timeout for a whole request. By default there is none.", sameDuration),
			"request_headers": newSensitiveMapAttribute("Headers to set on every redirected request. Plans and messages hide their values, "+
				"but the state and the VirtualServices hold them in clear text.", normalizeToken),
			"request_headers_wo": schema.MapAttribute{
				ElementType: types.StringType, Optional: true, Sensitive: true, WriteOnly: true,
				MarkdownDescription: "Like `request_headers`, but stored in neither the state nor a saved plan, so the values may be ephemeral. " +
					"The VirtualServices hold them in clear text. It requires `request_headers_wo_version`, and Terraform or OpenTofu 1.11 or later.",
			},
			"request_headers_wo_version": newIntegerAttribute("Increase this number to apply a change of `request_headers_wo`, which Terraform cannot detect."),
			"check":                      newBoolWithDefault("Whether an apply checks the edge before it routes requests there. The check sends its requests through the proxy's own Envoy cluster.", true),
		},
	}
}

func newAnalysisAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "After a change that moves requests, an apply compares each service's success rate with its baseline, and rolls the change back on a regression. " +
			"The analysis also runs if this argument is omitted.",
		Attributes: map[string]schema.Attribute{
			"enabled": newBoolWithDefault("Whether to analyze live traffic.", true),
			"duration": newStringAttribute("How long to observe traffic, such as `1m`. By default the analysis ends as soon as it has enough responses, within a few seconds. "+
				"If set, every tenant observes, and the observation and its baseline are added to the timeout.",
				useStateIfEquivalent(routing.NormalizeDuration)),
		},
	}
}

func newWaypointAttribute() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional:            true,
		MarkdownDescription: "Binds the Services to a waypoint proxy. It is required to redirect requests in Istio's ambient mode.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{Required: true, MarkdownDescription: "The name of an existing Gateway of class `istio-waypoint` in the tenant's namespace."},
			"other_namespaces": schema.StringAttribute{
				Required: true,
				MarkdownDescription: "What happens to requests from other namespaces, which a waypoint cannot route separately. `deny` rejects them with an AuthorizationPolicy. " +
					"`redirect` sends them to the edge, with this tenant's request headers.",
			},
		},
	}
}

func newTimeoutsAttribute(ctx context.Context) schema.Attribute {
	attribute := timeouts.Attributes(ctx, timeouts.Opts{
		Create: true, CreateDescription: "The timeout for a create. Default `10m`.",
		Read: true, ReadDescription: "The timeout for a refresh. Default `10m`.",
		Update: true, UpdateDescription: "The timeout for an update. Default `10m`.",
		Delete: true, DeleteDescription: "The timeout for a destroy. Default `10m`.",
	}).(schema.SingleNestedAttribute)
	for name, nested := range attribute.Attributes {
		timeout := nested.(schema.StringAttribute)
		timeout.Validators = append(timeout.Validators, nonNegativeDurationValidator{"The duration must not be negative."})
		attribute.Attributes[name] = timeout
	}
	return attribute
}

func newStringAttribute(text string, modifiers ...planmodifier.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: text, PlanModifiers: modifiers}
}

func newStringWithDefault(text, defaultValue string, modifiers ...planmodifier.String) schema.StringAttribute {
	return schema.StringAttribute{
		Optional: true, Computed: true,
		MarkdownDescription: fmt.Sprintf("%s Default `%s`.", text, defaultValue),
		Default:             stringdefault.StaticString(defaultValue),
		PlanModifiers:       modifiers,
	}
}

func newBoolWithDefault(text string, defaultValue bool) schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true,
		MarkdownDescription: fmt.Sprintf("%s Default `%t`.", text, defaultValue),
		Default:             booldefault.StaticBool(defaultValue),
	}
}

func newIntegerAttribute(text string) schema.NumberAttribute {
	return schema.NumberAttribute{Optional: true, MarkdownDescription: text, Validators: requireWholeNumber()}
}

func newMapAttribute(text string) schema.MapAttribute {
	return schema.MapAttribute{ElementType: types.StringType, Optional: true, MarkdownDescription: text}
}

func newSensitiveMapAttribute(text string, normalizeKey func(string) string) schema.MapAttribute {
	return schema.MapAttribute{
		ElementType: types.StringType, Optional: true, Sensitive: true,
		MarkdownDescription: text,
		PlanModifiers:       []planmodifier.Map{useStateIfEquivalent(normalizeKey)},
	}
}

func (r *routingResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"tenant_id": identityschema.StringAttribute{RequiredForImport: true, Description: "The tenant's namespace."},
	}}
}
