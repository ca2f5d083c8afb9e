package hclbind

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// An untyped setting is a map[string]any or a []any: it has no schema, and is passed on to another
// language. Its values are those of JSON, with json.Number for numbers. HCL has one kind of number,
// so the way that one is written decides, as in Python: 1 is whole, and 1.0 and 1e3 are not.

func isUntyped(t reflect.Type) bool {
	return t == reflect.TypeFor[map[string]any]() || t == reflect.TypeFor[[]any]()
}

// pythonWords would otherwise be strings in an override, and "False" is true.
var pythonWords = map[string]any{"True": true, "False": false, "None": nil}

func (s Setting) setUntyped(a attribute) error {
	var err error
	value := s.Value.Interface()
	if a.expression != nil {
		value, err = untypedReader{source: a.source}.read(a.expression)
	} else if !a.onlyMembers {
		value, err = readUntypedOverride(a.text)
	}
	if err != nil {
		return err
	}
	if reflect.TypeOf(value) != s.Value.Type() {
		return fmt.Errorf("must be %s, not %s", describe(s.Value.Type()), formatUntyped(value))
	}
	for _, m := range a.members {
		inner, err := readUntypedOverride(m.text)
		if err != nil {
			return err
		}
		value, err = withMember(value, m.path, inner)
		if err != nil {
			return err
		}
	}
	if nesting(value) >= maxDepth { // Its block is one level too, when it is written.
		return fmt.Errorf("may be nested at most %d deep", maxDepth-1)
	}
	s.Value.Set(reflect.ValueOf(value))
	return nil
}

// withMember sets the member at a path of keys and list indices, and creates maps on the way.
func withMember(parent any, path []string, value any) (_ any, err error) {
	if len(path) == 0 {
		return value, nil
	}
	switch p := parent.(type) {
	case nil:
		return withMember(map[string]any{}, path, value)
	case map[string]any:
		changed := map[string]any{}
		maps.Copy(changed, p)
		changed[path[0]], err = withMember(p[path[0]], path[1:], value)
		return changed, err
	case []any:
		if i, notIndex := strconv.Atoi(path[0]); notIndex == nil && i >= 0 && i < len(p) {
			p[i], err = withMember(p[i], path[1:], value)
			return p, err
		}
	}
	return nil, fmt.Errorf("has no member %q in %s", path[0], formatUntyped(parent))
}

// bareReference finds an item or a value such as my_module:Wrapper.
var bareReference = regexp.MustCompile(`([=\[,]\s*)([A-Za-z_][\w.]*:[A-Za-z_][\w./-]*)(\s*[,\]}])`)

// readUntypedOverride takes whatever is not a number, a keyword, a list or a map as a string.
func readUntypedOverride(text string) (any, error) {
	e, source, err := parseOverride(text)
	switch {
	case err != nil:
		return nil, err
	case e != nil && e.Range().End.Byte == len(source):
		return untypedReader{source: source, bareStrings: true}.read(e)
	case strings.IndexAny(text, "[{") == 0:
		if words, ok := bareList(text); ok { // such as [my_module:Wrapper], which is no expression
			return readItems(words)
		}
		if quoted := bareReference.ReplaceAllString(text, `$1"$2"$3`); quoted != text {
			return readUntypedOverride(quoted)
		}
		return nil, errors.New(`cannot be read: write a list as [1, "a"], and a map as {size = 1, name = "a"}`)
	}
	return unquote(text), nil
}

func readItems(words []string) (_ any, err error) {
	items := make([]any, len(words))
	for i := 0; i < len(words) && err == nil; i++ {
		items[i], err = readUntypedOverride(words[i])
	}
	return items, err
}

type untypedReader struct {
	source      []byte
	bareStrings bool // a shell has taken the quotes
}

func (r untypedReader) read(e hcl.Expression) (_ any, err error) {
	if items, diagnostics := hcl.ExprList(e); !diagnostics.HasErrors() {
		list := make([]any, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			list[i], err = r.read(items[i])
		}
		return list, err
	}
	pairs, diagnostics := hcl.ExprMap(e)
	if diagnostics.HasErrors() {
		return r.scalar(e)
	}
	members := map[string]any{}
	for _, pair := range pairs {
		key, diagnostics := pair.Key.Value(nil)
		if diagnostics.HasErrors() || key.IsNull() || key.Type() != cty.String {
			return nil, fmt.Errorf("must have names or strings as keys, not %s", pair.Key.Range().SliceBytes(r.source))
		}
		if members[unshield(key.AsString())], err = r.read(pair.Value); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (r untypedReader) scalar(e hcl.Expression) (any, error) {
	text := unshield(string(e.Range().SliceBytes(r.source)))
	if value, ok := pythonWords[text]; ok {
		return value, nil
	}
	value, diagnostics := e.Value(nil)
	_, arithmetic := e.(*hclsyntax.BinaryOpExpr) // such as a date
	switch {
	case r.bareStrings && (diagnostics.HasErrors() || arithmetic):
		return unquote(text), nil
	case diagnostics.HasErrors() || !value.IsNull() && !value.Type().IsPrimitiveType():
		return nil, fmt.Errorf("must hold plain values, not %s; a string needs quotes", text)
	case value.IsNull():
		return nil, nil
	case value.Type() == cty.String:
		return unshield(value.AsString()), nil
	case value.Type() == cty.Bool:
		return value.True(), nil
	}
	exact := value.AsBigFloat()
	if exact.IsInt() && !strings.ContainsAny(text, ".eE") {
		return json.Number(exact.Text('f', 0)), nil
	}
	number, _ := exact.Float64()
	text = strconv.FormatFloat(number, 'g', -1, 64)
	if math.IsInf(number, 0) {
		text = strings.NewReplacer("+", "", "Inf", "1e999").Replace(text)
	} else if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text), nil
}

// formatUntyped writes a value as HCL, with its strings shielded.
func formatUntyped(value any) string {
	var items []string
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return string(hclwrite.TokensForValue(cty.StringVal(shield(v))).Bytes())
	case []any:
		for _, item := range v {
			items = append(items, formatUntyped(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, formatUntyped(key)+" = "+formatUntyped(v[key]))
		}
		return "{" + strings.Join(items, ", ") + "}"
	}
	return fmt.Sprint(value)
}
