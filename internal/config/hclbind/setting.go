package hclbind

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/impala/impala/internal/base/pathlist"
	"github.com/impala/impala/internal/base/suggest"
)

// Setting is a tagged field of a struct.
type Setting struct {
	Block string // empty outside all blocks
	Name  string
	Value reflect.Value
	Tag   reflect.StructTag
}

// Key returns the name by which --set and errors know the setting, such as "learner.batch".
func (s Setting) Key() string { return keyOf(s.Block, s.Name) }

func keyOf(block, name string) string {
	if block == "" {
		return name
	}
	return block + "." + name
}

// settingsOf returns the settings in a struct, which may be nil, without those that are tagged for another kind.
func settingsOf(block string, tagged any, kind string) []Setting {
	if tagged == nil {
		return nil
	}
	var settings []Setting
	for field, value := range reflect.ValueOf(tagged).Elem().Fields() {
		name, onlyKind := field.Tag.Get("hcl"), field.Tag.Get("kind")
		if name != "" && (onlyKind == "" || onlyKind == kind) {
			settings = append(settings, Setting{Block: block, Name: name, Value: value, Tag: field.Tag})
		}
	}
	return settings
}

func namesOf(settings []Setting) []string {
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.Name
	}
	return names
}

func contains(settings []Setting, name string) bool { return slices.Contains(namesOf(settings), name) }

// set decodes and checks an attribute. The error reads on from the setting's name.
func (s Setting) set(a attribute) error {
	if s.mayBeNone() && a.isNone() {
		s.Value.SetZero()
		return nil
	}
	if isUntyped(s.Value.Type()) {
		return s.setUntyped(a)
	}
	if len(a.members) > 0 {
		return fmt.Errorf("is %s, and has no member %q", describe(s.Value.Type()), a.members[0].path[0])
	}
	value, err := s.evaluate(a)
	if err != nil {
		return err
	}
	decoded := reflect.New(s.Value.Type()).Elem()
	if unit, ok := units[decoded.Type()]; ok {
		var amount any
		if amount, err = unit.decode(value); err == nil {
			decoded.Set(reflect.ValueOf(amount))
		}
	} else {
		if decoded.CanInt() || decoded.CanUint() {
			value = parseCount(value)
		}
		err = decode(value, decoded)
	}
	if err != nil && decoded.CanInt() && value.Type() == cty.Number && !value.IsNull() && value.AsBigFloat().MantExp(nil) >= decoded.Type().Bits() {
		return fmt.Errorf("cannot be as large as %s", show(value))
	}
	if err != nil {
		return fmt.Errorf("must be %s, not %s", describe(decoded.Type()), show(value))
	}
	decoded = mapStrings(decoded, unshield)
	if s.Tag.Get("oneof") != "" && !slices.Contains(s.choices(), decoded.String()) {
		return fmt.Errorf("cannot be %s; %s", show(value), suggest.Hint(decoded.String(), s.choices()))
	}
	if err := checkRange(s.Tag.Get("range"), decoded); err != nil {
		return fmt.Errorf("%w, not %s", err, show(value))
	}
	if s.Tag.Get("relative") == "file" && a.expression != nil {
		decoded.SetString(besideFile(a.expression.Range().Filename, decoded.String()))
	}
	s.Value.Set(decoded)
	return nil
}

// mayBeNone reports whether the bare word none empties the setting. That goes for a pointer, and for any
// setting with the tag none:"true".
func (s Setting) mayBeNone() bool {
	return s.Tag.Get("none") != "" || s.Value.Kind() == reflect.Pointer
}

func (a attribute) isNone() bool {
	word := a.text
	if a.expression != nil {
		word = hcl.ExprAsKeyword(a.expression)
	}
	return len(a.members) == 0 && (word == "none" || word == "None")
}

// bareList splits an override such as [a.b, "c"] at its commas. A shell may have taken the quotes of its items, and one
// item needs no brackets. It takes no list or map inside.
func bareList(text string) (items []string, ok bool) {
	if inner, bracketed := strings.CutPrefix(text, "["); bracketed {
		if text, ok = strings.CutSuffix(inner, "]"); !ok {
			return nil, false
		}
	}
	for item := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(text), ","), ",") {
		item = strings.TrimSpace(item)
		if len(item) >= 2 && item[0] == '\'' && item[len(item)-1] == '\'' { // as Python writes it
			item = item[1 : len(item)-1]
		}
		item = unquote(item)
		if item == "" || strings.ContainsAny(item, `[]{}"`) {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

// besideFile reads each relative path of a list from a file's folder, if there is such a path.
func besideFile(file, list string) string {
	paths := pathlist.Split(list, filepath.Dir(file))
	for i, path := range paths {
		beside := filepath.Join(filepath.Dir(file), path)
		if _, err := os.Stat(beside); err == nil && !filepath.IsAbs(path) && filepath.Dir(file) != "." {
			paths[i] = beside
		}
	}
	return strings.Join(paths, string(filepath.ListSeparator))
}

// evaluate returns an attribute's value. An override is taken literally, unless it is an
// expression and the setting is not text.
func (s Setting) evaluate(a attribute) (cty.Value, error) {
	if a.expression == nil {
		if _, hasUnit := units[s.Value.Type()]; !hasUnit && s.Value.Kind() != reflect.String {
			e, _, err := parseOverride(a.text)
			if err != nil {
				return cty.NilVal, err
			}
			if e != nil {
				if value, diagnostics := e.Value(nil); !diagnostics.HasErrors() {
					return value, nil
				}
			}
		}
		if items, ok := bareList(shield(a.text)); ok && s.Value.Type() == reflect.TypeFor[[]string]() {
			return gocty.ToCtyValue(items, cty.List(cty.String))
		}
		return cty.StringVal(shield(unquote(a.text))), nil
	}
	value, diagnostics := a.expression.Value(nil)
	if !diagnostics.HasErrors() {
		return value, nil
	}
	if word := hcl.ExprAsKeyword(a.expression); word != "" {
		hint := ""
		if s.Value.Kind() == reflect.String {
			hint = fmt.Sprintf("; write %q, with the quotes", word)
		}
		return cty.NilVal, fmt.Errorf("must be %s, not the bare word %s%s", describe(s.Value.Type()), word, hint)
	}
	if _, isText := a.expression.(*hclsyntax.TemplateExpr); isText {
		return cty.NilVal, errors.New("must be a plain value, with no ${...}; a path may start with ~, and a shell can fill in a --set")
	}
	return cty.NilVal, fmt.Errorf("must be a plain value: %s", diagnostics[0].Detail)
}

func decode(value cty.Value, into reflect.Value) error {
	want, err := gocty.ImpliedType(into.Interface())
	if err != nil {
		return err
	}
	if want == cty.String && value.Type() != cty.String {
		return errors.New("not text")
	}
	value, err = convertItems(value, want)
	if err != nil {
		return err
	}
	if want == cty.Number && !value.IsNull() && value.AsBigFloat().IsInf() {
		return errors.New("not finite")
	}
	return gocty.FromCtyValue(value, into.Addr().Interface())
}

// convertItems converts a list or a map item by item. The library would compare the types of all pairs of them.
func convertItems(value cty.Value, want cty.Type) (_ cty.Value, err error) {
	switch has := value.Type(); {
	case value.IsNull():
	case has.IsTupleType() && want.IsListType() && value.LengthInt() > 0:
		items := value.AsValueSlice()
		for i := range items {
			if items[i], err = convertItems(items[i], want.ElementType()); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.ListVal(items), nil
	case has.IsObjectType() && want.IsMapType() && value.LengthInt() > 0:
		members := value.AsValueMap()
		for key := range members {
			if members[key], err = convertItems(members[key], want.ElementType()); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.MapVal(members), nil
	}
	return convert.Convert(value, want)
}

// describe says what a setting of some type accepts.
func describe(t reflect.Type) string {
	if unit, ok := units[t]; ok {
		return unit.description
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "a string"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Interface:
		return "of any type"
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Slice:
		return "a list [...] with each item " + describe(t.Elem())
	case reflect.Map:
		return "a map {...} with each value " + describe(t.Elem())
	default:
		return "a whole number"
	}
}

// show writes a value for an error message.
func show(v cty.Value) string {
	switch {
	case v.IsNull():
		return "null"
	case v.Type() == cty.String:
		return fmt.Sprintf("%q", v.AsString())
	case v.Type() == cty.Number:
		number, _ := v.AsBigFloat().Float64()
		return formatNumber(number)
	case v.Type() == cty.Bool:
		return fmt.Sprint(v.True())
	case v.Type().IsObjectType():
		return "a map"
	}
	var items []string
	for _, item := range v.AsValueSlice() {
		items = append(items, show(item))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
