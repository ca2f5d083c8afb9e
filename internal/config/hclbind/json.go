package hclbind

import (
	"encoding/json"

	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// labelKey is the member of a block's object that has its label.
const labelKey = "kind"

// RenderJSON writes the settings that include accepts as an object, with an object in it for each block. A setting that has
// the name of the label's member goes by its whole key.
func (s Schema) RenderJSON(include func(Setting) bool) ([]byte, error) {
	membersOf := func(settings []Setting, members map[string]any) map[string]any {
		for _, setting := range settings {
			name := setting.Name
			if _, taken := members[name]; taken {
				name = setting.Key()
			}
			if include(setting) {
				members[name] = setting.jsonValue()
			}
		}
		return members
	}
	top := membersOf(settingsOf("", s.Top, ""), map[string]any{})
	for _, b := range s.Blocks {
		members := map[string]any{}
		if b.labelled() {
			members[labelKey] = *b.Kind
		}
		if len(membersOf(b.settings(), members)) > 0 {
			top[b.Name] = members
		}
	}
	text, err := json.MarshalIndent(top, "", "  ")
	return append(text, '\n'), err
}

func (s Setting) jsonValue() any {
	if unit, ok := units[s.Value.Type()]; ok {
		return ctyjson.SimpleJSONValue{Value: unit.encode(s.Value)}
	}
	return s.Value.Interface()
}
