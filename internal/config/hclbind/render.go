package hclbind

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

// Render writes the settings that include accepts. A block that is left with none is written only if it is required.
func (s Schema) Render(include func(Setting) bool) (string, error) {
	included := func(settings []Setting) []Setting {
		return slices.DeleteFunc(settings, func(setting Setting) bool { return !include(setting) })
	}
	file := hclwrite.NewEmptyFile()
	if err := render(file.Body(), included(settingsOf("", s.Top, ""))); err != nil {
		return "", err
	}
	for _, b := range s.Blocks {
		settings := included(b.settings())
		required := b.labelled() && b.DefaultKind == nil
		if len(settings) == 0 && !required {
			continue
		}
		var labels []string
		if b.labelled() {
			labels = []string{*b.Kind}
		}
		file.Body().AppendNewline()
		if err := render(file.Body().AppendNewBlock(b.Name, labels).Body(), settings); err != nil {
			return "", err
		}
	}
	return unshield(string(file.Bytes())), nil
}

func render(body *hclwrite.Body, settings []Setting) error {
	for _, s := range settings {
		if s.Tag.Get("oneof") != "" && s.Value.IsZero() { // No choice has been made, and none is empty.
			continue
		}
		if isUntyped(s.Value.Type()) {
			body.SetAttributeRaw(s.Name, hclwrite.Tokens{{Type: hclsyntax.TokenIdent, Bytes: []byte(formatUntyped(s.Value.Interface()))}})
			continue
		}
		value, err := encode(s.Value)
		if err != nil {
			return fmt.Errorf("write the setting %s: %w", s.Name, err)
		}
		if !value.IsNull() {
			body.SetAttributeValue(s.Name, value)
		}
	}
	return nil
}

func encode(v reflect.Value) (cty.Value, error) {
	if unit, ok := units[v.Type()]; ok {
		return unit.encode(v), nil
	}
	t, err := gocty.ImpliedType(v.Interface())
	if err != nil {
		return cty.NilVal, err
	}
	return gocty.ToCtyValue(mapStrings(v, shield).Interface(), t)
}
