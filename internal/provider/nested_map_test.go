package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/assert"
)

func TestNestedMap_ResolvesPathsLikeFramework(t *testing.T) {
	attributes := map[string]schema.Attribute{"port": newIntegerAttribute(""), "selector": newMapAttribute("")}
	plain := schema.MapNestedAttribute{Required: true, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
	expected := schema.Schema{Attributes: map[string]schema.Attribute{"services": plain}}
	actual := schema.Schema{Attributes: map[string]schema.Attribute{"services": newNestedMap(schema.MapNestedAttribute{Required: true}, attributes)}}

	services := tftypes.NewAttributePath().WithAttributeName("services")
	element := services.WithElementKeyString("a")
	for _, path := range []*tftypes.AttributePath{
		services, services.WithElementKeyInt(0), services.WithAttributeName("port"),
		element, element.WithAttributeName("port"), element.WithAttributeName("missing"), element.WithElementKeyString("port"),
		element.WithAttributeName("selector").WithElementKeyString("app"),
	} {
		expectedType, expectedErr := expected.TypeAtTerraformPath(t.Context(), path)
		actualType, actualErr := actual.TypeAtTerraformPath(t.Context(), path)
		assert.Equal(t, expectedType, actualType, path)
		assert.Equal(t, expectedErr, actualErr, path)

		_, expectedErr = expected.AttributeAtTerraformPath(t.Context(), path)
		_, actualErr = actual.AttributeAtTerraformPath(t.Context(), path)
		assert.Equal(t, expectedErr, actualErr, path)
	}
}
