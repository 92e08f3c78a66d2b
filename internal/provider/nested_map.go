package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// nestedMap is a map of objects with faster path lookups. The framework looks up every value's path
// in each of its passes, and every lookup copies the object's attributes and rebuilds its type.
type nestedMap struct {
	schema.MapNestedAttribute
	element *nestedMapElement
}

// newNestedMap returns attribute with elements that have the given attributes.
func newNestedMap(attribute schema.MapNestedAttribute, attributes map[string]schema.Attribute) schema.Attribute {
	attribute.NestedObject = schema.NestedAttributeObject{Attributes: attributes, PlanModifiers: []planmodifier.Object{keepUnknownElement()}}
	attribute.NestedObject.CustomType = attribute.NestedObject.Type()
	return &nestedMap{attribute, &nestedMapElement{attribute.NestedObject}}
}

// ApplyTerraform5AttributePathStep implements [tftypes.AttributePathStepper].
func (m *nestedMap) ApplyTerraform5AttributePathStep(step tftypes.AttributePathStep) (any, error) {
	if _, isKey := step.(tftypes.ElementKeyString); isKey {
		return m.element, nil
	}
	return m.MapNestedAttribute.ApplyTerraform5AttributePathStep(step)
}

type nestedMapElement struct{ schema.NestedAttributeObject }

// ApplyTerraform5AttributePathStep implements [tftypes.AttributePathStepper].
func (e *nestedMapElement) ApplyTerraform5AttributePathStep(step tftypes.AttributePathStep) (any, error) {
	name, _ := step.(tftypes.AttributeName)
	if attribute, found := e.Attributes[string(name)]; found {
		return attribute, nil
	}
	return e.NestedAttributeObject.ApplyTerraform5AttributePathStep(step)
}
