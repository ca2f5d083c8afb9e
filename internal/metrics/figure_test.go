package metrics

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// full returns a line that has every figure, and its keys.
func full() (l Line, keys []string) {
	line := reflect.ValueOf(&l).Elem()
	for _, field := range reflect.VisibleFields(line.Type()) {
		if field.Type.Kind() == reflect.Pointer {
			line.FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		}
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous {
			keys = append(keys, key)
		}
	}
	l.Info = Info{"is_success": new(0.0)}
	l.Tasks = map[string]TaskLine{"a": {ReturnMean: new(0.0), LengthMean: new(0.0), HumanNormalized: new(0.0), PopArtMean: new(0.0), PopArtStd: new(0.0)}}
	return l, keys
}

func TestTheReferenceHasEachMetricInItsGroupAndNoOther(t *testing.T) {
	page, err := os.ReadFile("../../docs/metrics.md")
	testkit.Must(t, err)
	_, table, _ := strings.Cut(string(page), "| key | group | meaning |\n| --- | --- | --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	groups := map[string]string{}
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		for _, key := range regexp.MustCompile(`\w+`).FindAllString(cells[1], -1) {
			groups[key] = strings.TrimSpace(cells[2])
		}
	}

	line, keys := full()
	for _, f := range line.Figures() {
		if f.Help == "" || f.Labels == nil && groups[f.Name] != f.Group && f.Group != "evaluation" || !strings.Contains(string(page), f.Name) {
			t.Errorf("%+v lacks its help, or docs/metrics.md does not have it in that group", f)
		}
	}
	for _, key := range keys {
		if _, listed := groups[key]; !listed {
			t.Errorf("docs/metrics.md lacks %s", key)
		}
		delete(groups, key)
	}
	if len(groups) > 0 {
		t.Errorf("docs/metrics.md lists what no line has: %v", groups)
	}
}

func TestEveryKeyButTheTimeIsAFigure(t *testing.T) {
	line, keys := full()
	for _, key := range keys {
		found := slices.ContainsFunc(line.Figures(), func(f Figure) bool {
			return f.Name == key || strings.HasPrefix(f.Name, key+"_") || f.Labels != nil && f.Labels[0].Name+"s" == key
		})
		if found == (key == "unix_time") {
			t.Errorf("that %s is a figure is %v", key, found)
		}
	}
}
