package hclbind

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Source is the text of a config, with the name by which errors call it.
type Source struct {
	Name string
	Text []byte
}

// document is a config as it was written, before any schema is applied. It maps the name of each
// block to its section; the attributes outside all blocks are under "".
type document map[string]*section

type section struct {
	place      string
	label      string
	labelPlace string
	fileLabel  string // the label that the file's attributes were written for
	attributes map[string]attribute
}

// attribute is an expression from the file, or the text of an override.
type attribute struct {
	place      string
	expression hcl.Expression
	source     []byte // of the file
	text       string

	members     []member // overrides of its parts, which apply last
	onlyMembers bool     // they apply to the default
}

// member is an override such as env.kwargs.size=5.
type member struct {
	path []string
	text string
}

func (d document) section(name, place string) *section {
	if d[name] == nil {
		d[name] = &section{place: place, labelPlace: place, attributes: map[string]attribute{}}
	}
	return d[name]
}

func placeOf(r hcl.Range) string { return fmt.Sprintf("%s:%d", r.Filename, r.Start.Line) }

// parse returns a nil document if the text is not HCL.
func parse(source Source) (doc document, problems Problems) {
	text, problems := plainText(source)
	if problems != nil {
		return nil, problems
	}
	tokens, _ := hclsyntax.LexConfig(text, source.Name, hcl.InitialPos) // The parser says what is wrong.
	if at, err := checkLimits(tokens, true); err != nil {
		return nil, Problems{{Place: placeOf(at), Message: err.Error()}}
	}
	text = shieldLiterals(text, tokens)
	file, diagnostics := hclsyntax.ParseConfig(text, source.Name, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return nil, explain(source.Name, text, diagnostics)
	}

	doc = document{}
	body := file.Body.(*hclsyntax.Body)
	doc.section("", source.Name).read(body, text)
	for _, b := range body.Blocks {
		place := placeOf(b.TypeRange)
		if first := doc[b.Type]; first != nil {
			problems.add(place, "a second %s block; the first is at %s", b.Type, first.place)
			continue
		}
		s := doc.section(b.Type, place)
		s.label = strings.Join(b.Labels, " ")
		s.fileLabel = s.label
		s.read(b.Body, text)
		for _, inner := range b.Body.Blocks {
			problems.add(placeOf(inner.TypeRange), "the block %s is inside %s, but blocks do not nest", inner.Type, b.Type)
		}
	}
	return doc, problems
}

func (s *section) read(body *hclsyntax.Body, source []byte) {
	for name, a := range body.Attributes {
		s.attributes[name] = attribute{place: placeOf(a.NameRange), expression: a.Expr, source: source}
	}
}

// override applies "steps=1e6", "learner.batch=16" or, to change a label, "optimizer=adam".
func (d document) override(schema Schema, assignment string, problems *Problems) {
	place := "--set " + assignment
	key, text, assigns := strings.Cut(assignment, "=")
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	name, inner, inBlock := strings.Cut(key, ".")
	b, isBlock := schema.block(name)
	switch {
	case !assigns || name == "":
		problems.add(place, "write KEY=VALUE, such as learner.batch=16")
	case strings.Count(key, ".") > maxDepth:
		problems.add(place, "a key may have at most %d parts", maxDepth)
	case inBlock:
		d.section(name, place).override(strings.Split(inner, "."), text, place)
	case isBlock && b.labelled():
		s := d.section(name, place)
		s.label = unquote(text)
		s.labelPlace = place
	default:
		d[""].attributes[name] = attribute{place: place, text: text}
	}
}

// override replaces an attribute or, if the path goes on, a part of it.
func (s *section) override(path []string, text, place string) {
	if len(path) == 1 {
		s.attributes[path[0]] = attribute{place: place, text: text}
		return
	}
	a, given := s.attributes[path[0]]
	a.place = place
	a.members = append(a.members, member{path: path[1:], text: text})
	a.onlyMembers = a.onlyMembers || !given
	s.attributes[path[0]] = a
}

// unquote removes the quotes that an override's string may have, and does nothing else.
func unquote(text string) string {
	if len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}
