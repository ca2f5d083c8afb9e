package hclbind

import (
	"reflect"
	"slices"
	"strings"
)

// Written returns the text of each setting that a config gives, by its key, and each label by its
// block's name. It applies no schema, so it reads the config of any build.
func Written(source Source) (map[string]string, error) {
	doc, problems := parse(source)
	if doc == nil {
		return nil, problems
	}
	written := map[string]string{}
	for block, s := range doc {
		if s.label != "" {
			written[block] = s.label
		}
		for name, a := range s.attributes {
			written[keyOf(block, name)] = unshield(string(a.expression.Range().SliceBytes(a.source)))
		}
	}
	return written, nil
}

// Key is what --set takes before its "=".
type Key struct {
	Name    string
	Choices []string // nil unless there is a list of them
}

// Keys returns the keys in the order of the schema. A block has those of the kind that labels gives it
// or, failing that, those of all its kinds.
func (s Schema) Keys(labels map[string]string) (keys []Key) {
	add := func(settings []Setting) {
		for _, setting := range settings {
			if !slices.ContainsFunc(keys, func(k Key) bool { return k.Name == setting.Key() }) {
				keys = append(keys, Key{Name: setting.Key(), Choices: setting.choices()})
			}
		}
	}
	blank := s.Blank()
	add(settingsOf("", blank.Top, ""))
	for _, b := range blank.Blocks {
		if !b.labelled() {
			add(b.settings())
			continue
		}
		keys = append(keys, Key{Name: b.Name, Choices: b.Kinds})
		label := labels[b.Name]
		for _, kind := range b.Kinds {
			if kind == label || !slices.Contains(b.Kinds, label) {
				add(b.choose(kind))
			}
		}
	}
	return keys
}

func (s Setting) choices() []string {
	if choices := s.Tag.Get("oneof"); choices != "" {
		return strings.Split(choices, ",")
	}
	if s.Value.Kind() == reflect.Bool {
		return []string{"true", "false"}
	}
	return nil
}
