package hclbind

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/unicode/norm"
)

// HCL's values put every string in Unicode's normal form C, which would turn a path with a decomposed accent into
// another path. So while a string is in one of them, each character that could change is spelt as a marker and its number.

const marker = '⸙'

var shielded = regexp.MustCompile(string(marker) + `[0-9a-f]{6}`)

func mayChange(r rune) bool {
	return r == marker || r >= utf8.RuneSelf && (!norm.NFC.PropertiesString(string(r)).BoundaryBefore() || !norm.NFC.IsNormalString(string(r)))
}

func spell(r rune) string { return fmt.Sprintf("%c%06x", marker, r) }

var escapes = regexp.MustCompile(`\\(\\|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)

// shieldEscapes is shield for the characters that a quoted string gives by their numbers.
func shieldEscapes(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(escape string) string {
		if r, _, _, err := strconv.UnquoteChar(escape, '"'); err == nil && mayChange(r) {
			return spell(r)
		}
		return escape
	})
}

func shield(text string) string {
	if norm.NFC.IsNormalString(text) && !strings.ContainsRune(text, marker) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if mayChange(r) {
			b.WriteString(spell(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unshield(text string) string {
	return shielded.ReplaceAllStringFunc(text, func(spelt string) string {
		number, _ := strconv.ParseInt(strings.TrimPrefix(spelt, string(marker)), 16, 32) // The pattern has only digits.
		return string(rune(number))
	})
}

// shieldLiterals shields the strings of some source, which has these tokens.
func shieldLiterals(source []byte, tokens hclsyntax.Tokens) (changed []byte) {
	copied := 0
	for _, t := range tokens {
		if t.Type == hclsyntax.TokenQuotedLit || t.Type == hclsyntax.TokenStringLit {
			literal := shield(string(t.Bytes))
			if t.Type == hclsyntax.TokenQuotedLit {
				literal = shieldEscapes(literal)
			}
			changed = append(append(changed, source[copied:t.Range.Start.Byte]...), literal...)
			copied = t.Range.End.Byte
		}
	}
	return append(changed, source[copied:]...)
}

// mapStrings returns a copy of a setting's value, with a function applied to each string in it.
func mapStrings(v reflect.Value, f func(string) string) reflect.Value {
	mapped := reflect.New(v.Type()).Elem()
	mapped.Set(v)
	if v.IsZero() {
		return mapped
	}
	switch v.Kind() {
	case reflect.String:
		mapped.SetString(f(v.String()))
	case reflect.Interface:
		mapped.Set(mapStrings(v.Elem(), f))
	case reflect.Pointer:
		mapped.Set(mapStrings(v.Elem(), f).Addr())
	case reflect.Slice:
		mapped.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			mapped.Index(i).Set(mapStrings(v.Index(i), f))
		}
	case reflect.Map:
		mapped.Set(reflect.MakeMap(v.Type()))
		for key, member := range v.Seq2() {
			mapped.SetMapIndex(mapStrings(key, f), mapStrings(member, f))
		}
	case reflect.Struct:
		for field, value := range mapped.Fields() {
			if field.IsExported() {
				value.Set(mapStrings(value, f))
			}
		}
	default:
	}
	return mapped
}
