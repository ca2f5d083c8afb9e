// Package hclbind reads HCL and --set overrides into tagged structs, and writes those structs back as HCL.
// It knows no setting by name. Every mistake is reported at once, each with its place.
//
// A setting is a struct field with these tags:
//
//	hcl:"name"       its name, which makes the field a setting
//	range:"[0,1)"    the interval of a number, or of each number in a list
//	oneof:"a,b"      the strings that it may be
//	kind:"adam"      the one label of its block under which it exists
//	relative:"file"  it is a path, which is looked for beside the file that gives it
package hclbind

import "slices"

// Schema binds the parts of a config to the structs that hold them.
type Schema struct {
	Top    any     // the tagged struct of the settings outside all blocks
	Blocks []Block // in the order in which they are written
	// Blank returns the same schema, bound to structs that may be overwritten.
	Blank func() Schema
}

// Block describes one block of a config.
type Block struct {
	Name string
	// Settings returns the tagged struct that the block fills. It may return nil until a kind is chosen.
	Settings func() any
	// Present, if not nil, is set if the config has the block at all.
	Present *bool

	// The other fields are for a block with a label, which chooses its kind.
	Kind        *string
	Kinds       []string
	DefaultKind func(attributes []string) string // for a block that has those; if this is nil, the block is required
	SetDefaults func()                           // sets the defaults of the chosen kind
	Common      []any                            // tagged structs of settings for any kind that has none of the same name
	Hint        func(label string) string        // helps with an unknown label; if this is nil, the nearest kind is suggested
}

// Settings returns the settings of the chosen kinds, in the order in which they are written.
func (s Schema) Settings() []Setting {
	settings := settingsOf("", s.Top, "")
	for _, b := range s.Blocks {
		settings = append(settings, b.settings()...)
	}
	return settings
}

// Lookup returns the setting with a key such as "learner.batch".
func (s Schema) Lookup(key string) (Setting, bool) {
	for _, setting := range s.Settings() {
		if setting.Key() == key {
			return setting, true
		}
	}
	return Setting{}, false
}

func (s Schema) block(name string) (Block, bool) {
	for _, b := range s.Blocks {
		if b.Name == name {
			return b, true
		}
	}
	return Block{}, false
}

func (b Block) labelled() bool { return b.Kind != nil }

// choose gives a labelled block a kind with its defaults, and returns the settings of that kind.
func (b Block) choose(kind string) []Setting {
	*b.Kind = kind
	b.SetDefaults()
	return b.settings()
}

func (b Block) settings() []Setting {
	if !b.labelled() {
		return settingsOf(b.Name, b.Settings(), "")
	}
	own := settingsOf(b.Name, b.Settings(), *b.Kind)
	for _, tagged := range b.Common {
		own = append(own, slices.DeleteFunc(settingsOf(b.Name, tagged, ""), func(s Setting) bool { return contains(own, s.Name) })...)
	}
	return own
}
