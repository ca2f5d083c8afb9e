package hclbind

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/impala/impala/internal/base/suggest"
)

// A variant of a block is another of its kind, in which the members of an untyped map override some settings.

// List returns the settings of the block's kind.
func (b Block) List() []Setting { return b.settings() }

// Vary makes the block a variant of base. A member that is a map is laid over the base's, key by key. Paths are looked
// for beside a file.
func (b Block) Vary(base Block, members map[string]any, file string) (problems []string) {
	settings := b.choose(*base.Kind)
	for i, inherited := range base.settings() {
		settings[i].Value.Set(inherited.Value)
	}
	names := namesOf(settings)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		i := slices.Index(names, name)
		if i < 0 {
			problems = append(problems, fmt.Sprintf("unknown setting %q; %s", name, suggest.Hint(name, names)))
		} else if err := settings[i].setMember(members[name], file); err != nil {
			problems = append(problems, fmt.Sprintf("%s %v", name, err))
		}
	}
	return problems
}

func (s Setting) setMember(value any, file string) error {
	if value == nil && s.mayBeNone() {
		s.Value.SetZero()
		return nil
	}
	own, isMap := value.(map[string]any)
	if inherited, hasMap := s.Value.Interface().(map[string]any); isMap && hasMap {
		merged := map[string]any{}
		maps.Copy(merged, inherited)
		maps.Copy(merged, own)
		value = merged
	}
	source := []byte(formatUntyped(value))
	expression, diagnostics := hclsyntax.ParseExpression(source, file, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	return s.set(attribute{expression: expression, source: source})
}

// Equal reports whether two settings have the same value.
func (s Setting) Equal(other Setting) bool {
	return reflect.DeepEqual(s.Value.Interface(), other.Value.Interface())
}

// Member returns the setting's value as a member of a variant.
func (s Setting) Member() (any, error) {
	if isUntyped(s.Value.Type()) {
		return s.Value.Interface(), nil
	}
	value, err := encode(s.Value)
	if err != nil {
		return nil, err
	}
	return readUntypedOverride(unshield(string(hclwrite.TokensForValue(value).Bytes())))
}
