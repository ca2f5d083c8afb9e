package configs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/impala/impala" // every built-in env
	"github.com/impala/impala/configs"
	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/envkit/preprocess"
	"github.com/impala/impala/internal/testkit"
)

// manual returns the text of each page by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*/*.md"} {
		paths, err := fs.Glob(os.DirFS(".."), pattern)
		testkit.Must(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(filepath.Join("..", path))
			testkit.Must(t, err)
			pages[path] = string(text)
		}
	}
	return pages
}

func TestEveryShippedConfigLoadsOnAnyMachine(t *testing.T) {
	names, err := fs.Glob(configs.FS, "*.hcl")
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		text, err := fs.ReadFile(configs.FS, name)
		testkit.Must(t, err)
		if _, err := config.Load(config.Source{Name: name, Text: text}, nil); err != nil {
			t.Error(err)
		}
	}
}

func TestEveryConfigInTheManualLoads(t *testing.T) {
	fenced, envBlock, found := regexp.MustCompile("(?s)```hcl\n(.*?)```"), regexp.MustCompile(`(?m)^\s*env "`), 0
	for path, page := range manual(t) {
		for _, at := range fenced.FindAllStringSubmatchIndex(page, -1) {
			text := strings.Repeat("\n", strings.Count(page[:at[2]], "\n")) + page[at[2]:at[3]] // so that an error has the page's line
			found++
			if !envBlock.MatchString(text) {
				text += `env "cartpole" {}`
			}
			if _, err := config.Load(config.Source{Name: path, Text: []byte(text)}, nil); err != nil {
				t.Error(err)
			}
		}
	}
	if found == 0 {
		t.Error("the manual has no config")
	}
}

func keysOf(prefix string, settings reflect.Type) (keys []string) {
	for f := range settings.Fields() {
		if name := f.Tag.Get("hcl"); name != "" {
			keys = append(keys, prefix+name)
		}
	}
	return keys
}

// listed returns the names in the first column of a text's tables of keys, which a default follows.
func listed(text string) (names []string) {
	for _, table := range regexp.MustCompile(`(?m)^\| key[^|]* \| default .*\n(\|.*\n)+`).FindAllString(text, -1) {
		for row := range strings.Lines(table) {
			for _, name := range regexp.MustCompile("`([a-z0-9_.]+)`").FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
				names = append(names, name[1])
			}
		}
	}
	return names
}

func TestTheReferenceListsEveryKeyAndNoOther(t *testing.T) {
	keys := append(keysOf("", reflect.TypeFor[config.Config]()), keysOf("env.", reflect.TypeFor[preprocess.Options]())...)
	keys = append(keys, "env.tasks")
	for block := range reflect.TypeFor[config.Config]().Fields() {
		if block.IsExported() && block.Type.Kind() == reflect.Struct {
			keys = append(keys, keysOf(strings.ToLower(block.Name)+".", block.Type)...)
		}
	}
	pages := manual(t)
	reference := listed(pages["docs/config.md"] + "\n" + section(pages["docs/environments.md"], "Options for any env"))
	for _, page := range []string{"models.md", "exploration.md", "cluster.md", "learners.md", "algorithms.md", "selfplay.md", "evaluation.md", "population.md"} {
		if !strings.Contains(pages["docs/config.md"], "]("+page) {
			t.Errorf("docs/config.md does not lead to %s", page)
		}
		text, _, _ := strings.Cut(pages["docs/"+page], "\n## `") // there an env's section begins
		for _, key := range listed(text) {
			if page == "algorithms.md" && !strings.Contains(key, ".") {
				key = "algorithm." + key
			}
			reference = append(reference, key)
		}
	}
	for _, key := range keys {
		if !slices.Contains(reference, key) {
			t.Errorf("%s is in no table of docs/config.md, or of a page that it leads to", key)
		}
	}
	for _, key := range reference {
		if !slices.Contains(keys, key) {
			t.Errorf("the reference has %s, which is no key", key)
		}
	}
}

// section returns the part of a page under a heading of the second level.
func section(page, heading string) string {
	_, rest, _ := strings.Cut(page, "\n## "+heading+"\n")
	text, _, _ := strings.Cut(rest, "\n## ")
	return text
}

func TestEveryEnvHasASectionOrAPageWithAllItsKeys(t *testing.T) {
	pages := manual(t)
	for _, kind := range envs.Names() {
		text := section(pages["docs/environments.md"], "`"+kind+"`") + section(pages["docs/exploration.md"], "`"+kind+"`")
		if text == "" {
			text = pages["docs/"+kind+".md"]
		}
		settings, _ := envs.Lookup(kind)
		ofKind := config.Keys(map[string]string{"env": kind})
		keys := slices.DeleteFunc(keysOf("env.", reflect.TypeOf(settings).Elem()), func(key string) bool {
			return !slices.ContainsFunc(ofKind, func(k hclbind.Key) bool { return k.Name == key })
		})
		for _, key := range keys {
			if !strings.Contains(text, "`"+key+"`") {
				t.Errorf("the manual of the env %s lacks %s", kind, key)
			}
		}
		for _, key := range listed(text) {
			if !slices.Contains(keys, key) {
				t.Errorf("the manual of the env %s has %s, which is no key of it", kind, key)
			}
		}
	}
}
