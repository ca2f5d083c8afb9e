package hclbind

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/suggest"
)

// Places says where each key was given, as "file:line" or "--set KEY=VALUE".
type Places map[string]string

// Decode applies a source and then some overrides, each of the form KEY=VALUE, to the defaults that the
// schema's structs hold. The places are nil if the source is not HCL at all.
func (s Schema) Decode(source Source, overrides []string) (Places, Problems) {
	doc, problems := parse(source)
	if doc == nil {
		return nil, problems
	}
	d := &decoder{schema: s, sourceName: source.Name, places: Places{}, problems: problems}
	for _, override := range overrides {
		doc.override(s, override, &d.problems)
	}
	d.decode(doc)
	return d.places, d.problems
}

type decoder struct {
	schema     Schema
	sourceName string
	places     Places
	problems   Problems
}

func (d *decoder) decode(doc document) {
	d.decodeSection("", doc[""], settingsOf("", d.schema.Top, ""))
	var names []string
	for _, b := range d.schema.Blocks {
		names = append(names, b.Name)
		d.decodeBlock(b, doc[b.Name])
	}
	for _, name := range slices.Sorted(maps.Keys(doc)) {
		if name != "" && !slices.Contains(names, name) {
			d.addUnknown(doc[name].place, "block", name, func() string { return suggest.Hint(name, names) })
		}
	}
}

// addUnknown looks for no hint once there are more mistakes than are shown, since that takes long.
func (d *decoder) addUnknown(place, what, name string, hint func() string) {
	if len(d.problems) < maxShown {
		d.problems.add(place, "unknown %s %q; %s", what, name, hint())
	} else {
		d.problems.add(place, "unknown %s %q", what, name)
	}
}

func (d *decoder) decodeBlock(b Block, s *section) {
	if b.Present != nil {
		*b.Present = s != nil
	}
	if s == nil {
		s = &section{labelPlace: d.sourceName}
	}
	if !b.labelled() {
		if s.label != "" {
			d.problems.add(s.place, "the %s block takes no label", b.Name)
		}
		d.decodeSection(b.Name, s, b.settings())
		return
	}

	kind, fileKind := s.label, s.fileLabel
	if b.DefaultKind != nil {
		defaultKind := b.DefaultKind(slices.Collect(maps.Keys(s.attributes)))
		kind = cmp.Or(kind, defaultKind)
		fileKind = cmp.Or(fileKind, defaultKind)
	}
	switch {
	case kind == "":
		d.problems.add(s.labelPlace, `there must be a block %s "KIND" {}, where KIND is one of %s`, b.Name, strings.Join(b.Kinds, ", "))
		return
	case !slices.Contains(b.Kinds, kind):
		d.problems.add(s.labelPlace, "unknown %s %q; %s", b.Name, kind, b.labelHint(kind))
		return
	}
	// When an override changes the label, the file's attributes that only the old kind has are dropped.
	var former []Setting
	if slices.Contains(b.Kinds, fileKind) {
		former = b.choose(fileKind)
	}
	settings := b.choose(kind)
	maps.DeleteFunc(s.attributes, func(name string, a attribute) bool {
		return a.expression != nil && contains(former, name) && !contains(settings, name)
	})
	d.decodeSection(b.Name, s, settings)
}

func (d *decoder) decodeSection(block string, s *section, settings []Setting) {
	names := namesOf(settings)
	for _, name := range slices.Sorted(maps.Keys(s.attributes)) {
		a := s.attributes[name]
		key := keyOf(block, name)
		i := slices.Index(names, name)
		if i < 0 {
			d.addUnknown(a.place, "setting", key, func() string { return d.schema.attributeHint(block, name, names) })
			continue
		}
		if err := settings[i].set(a); err != nil {
			d.problems.add(a.place, "%s %v", key, err)
			continue
		}
		d.places[key] = a.place
	}
}

func (b Block) labelHint(label string) string {
	if b.Hint != nil {
		return b.Hint(label)
	}
	return suggest.Hint(label, b.Kinds)
}

// attributeHint helps with an unknown attribute of a block, which may itself be a block or belong in another one.
func (s Schema) attributeHint(block, name string, names []string) string {
	if b, isBlock := s.block(name); isBlock && block == "" {
		if b.labelled() {
			return fmt.Sprintf(`it is a block: write %s "KIND" { ... }`, name)
		}
		return fmt.Sprintf("it is a block: write %s { ... } in a file, or --set %[1]s.KEY=VALUE", name)
	}
	blank := s.Blank()
	if contains(settingsOf("", blank.Top, ""), name) {
		return fmt.Sprintf("%q belongs outside all blocks", name)
	}
	for _, b := range blank.Blocks {
		if b.Name != block && contains(b.settings(), name) {
			return fmt.Sprintf("did you mean %q?", keyOf(b.Name, name))
		}
		for _, kind := range b.Kinds {
			if b.Name == block && b.DefaultKind != nil && contains(b.choose(kind), name) {
				return fmt.Sprintf("it belongs to the %s %q", b.Name, kind)
			}
		}
	}
	return suggest.Hint(name, names)
}
