package sweep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/impala/impala/internal/config"
)

// These are in bytes. A file's name may have 255, and 143 on some encrypted file systems.
const (
	maxWordLength = 32
	maxNameLength = 100
	digestLength  = 6
)

// unsafeText is what a shell, a pattern, a URL or some file system would not leave as it is.
var unsafeText = regexp.MustCompile(`([^\w.-]|\.\.+)+`)

// namer gives each setting a name such as learning_rate-0.001_hidden-64-64. No two differ only in case, which
// some file systems cannot tell.
type namer struct {
	keys  []string // each by its last part, unless another has the same
	taken map[string]bool
}

func newNamer(keys []string) namer {
	lastPart := func(key string) string { return key[strings.LastIndex(key, ".")+1:] }
	n := namer{taken: map[string]bool{}}
	for _, key := range keys {
		isNamesake := func(other string) bool { return other != key && lastPart(other) == lastPart(key) }
		if !slices.ContainsFunc(keys, isNamesake) {
			key = lastPart(key)
		}
		n.keys = append(n.keys, strings.TrimLeft(word(key), ".-"))
	}
	return n
}

func (n namer) reserve(name string) { n.taken[strings.ToLower(name)] = true }

func (n namer) name(values []string) string {
	var parts []string
	for i, key := range n.keys {
		parts = append(parts, strings.TrimLeft(key+"-"+word(values[i]), ".-"))
	}
	stem := strings.Join(parts, "_")
	stem = stem[:min(len(stem), maxNameLength)]
	name := stem
	for try := 0; n.taken[strings.ToLower(name)]; try++ {
		name = stem + "-" + digest(fmt.Sprint(values, try))
	}
	n.reserve(name)
	return name
}

// word returns the readable part of a text, or its digest if there is none.
func word(text string) string {
	safe := strings.Join(strings.Fields(unsafeText.ReplaceAllString(text, " ")), "-")
	if strings.Trim(safe, ".-") == "" {
		return digest(text)
	}
	return safe[:min(len(safe), maxWordLength)]
}

func digest(text string) string { return config.ID(text)[:digestLength] }

// folder returns the name of the folder of one of the setting's runs.
func (s setting) folder(seed int64) string {
	if s.Name == "" {
		return fmt.Sprint("seed-", seed)
	}
	return fmt.Sprint(s.Name, "_seed-", seed)
}
