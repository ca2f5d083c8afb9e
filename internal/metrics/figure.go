package metrics

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/impala/impala/internal/proc/guard"
)

// Figure is one number of a line, for tools that take nothing else.
type Figure struct {
	Name, Group, Help string
	Total             bool // it only rises within a start
	// Label and Member tell figures of one name apart, as "role" and "actors" do. Most have neither.
	Label, Member string
	Value         float64
}

// figuresOf returns the numbers in a struct whose fields have the tag help.
func figuresOf(tagged any) (figures []Figure) {
	v := reflect.ValueOf(tagged)
	for _, field := range reflect.VisibleFields(v.Type()) {
		tag := field.Tag
		value := reflect.Indirect(v.FieldByIndex(field.Index))
		if tag.Get("help") != "" && value.IsValid() {
			name, _, _ := strings.Cut(tag.Get("json"), ",")
			figures = append(figures, Figure{
				Name: name, Group: tag.Get("group"), Help: tag.Get("help"), Total: tag.Get("kind") == "total",
				Value: value.Convert(reflect.TypeFor[float64]()).Float(),
			})
		}
	}
	return figures
}

// Figures returns each number that the line has, except its time. The bottleneck becomes a 0 or a 1
// for each of its values.
func (l Line) Figures() []Figure {
	figures := figuresOf(l)
	for _, name := range slices.Sorted(maps.Keys(l.Tasks)) {
		for _, f := range figuresOf(l.Tasks[name]) {
			f.Name, f.Label, f.Member = "task_"+f.Name, "task", name
			figures = append(figures, f)
		}
	}
	if l.Bottleneck != nil {
		for _, part := range []string{Learner, Network, Inference, Envs} {
			f := Figure{Name: "bottleneck", Help: "1 for the part that the others wait for.", Label: "part", Member: part}
			if part == *l.Bottleneck {
				f.Value = 1
			}
			figures = append(figures, f)
		}
	}
	if l.Memory != nil {
		figures = appendRoles(figures, "memory_actual_bytes", "PSS of a role.", l.Memory.Actual)
		figures = appendRoles(figures, "memory_planned_bytes", "Planned memory of a role.", l.Memory.Planned)
	}
	return figures
}

func appendRoles(figures []Figure, name, help string, roles guard.Roles) []Figure {
	for field, value := range reflect.ValueOf(roles).Fields() {
		figures = append(figures, Figure{Name: name, Help: help, Label: "role", Member: field.Tag.Get("json"), Value: float64(value.Int())})
	}
	return figures
}
