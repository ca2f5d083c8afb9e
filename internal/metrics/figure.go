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
	// Labels tell figures of one name apart. Most have none.
	Labels []Label
	Value  float64
}

// Label is such as "role" and "actors".
type Label struct{ Name, Value string }

// Path returns the name and the labels' values, with slashes between them.
func (f Figure) Path() string {
	path := f.Name
	for _, label := range f.Labels {
		path += "/" + label.Value
	}
	return path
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
	figures := slices.Concat(figuresOf(l), l.Info.figures(), l.taskFigures())
	if e := l.Evaluation; e != nil {
		for _, f := range slices.Concat(figuresOf(*e), e.Info.figures(), e.taskFigures()) {
			f.Name, f.Group, f.Total = "evaluation_"+f.Name, "evaluation", false
			figures = append(figures, f)
		}
	}
	if l.Bottleneck != nil {
		for _, part := range []string{Learner, Network, Inference, Envs} {
			f := Figure{Name: "bottleneck", Help: "1 for the part that the others wait for.", Labels: []Label{{Name: "part", Value: part}}}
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

func (i Info) figures() (figures []Figure) {
	for _, key := range slices.Sorted(maps.Keys(i)) {
		if value := i[key]; value != nil {
			figures = append(figures, Figure{Name: "info", Help: "Mean of one of env.metrics.", Labels: []Label{{Name: "key", Value: key}}, Value: *value})
		}
	}
	return figures
}

func (s Suite) taskFigures() (figures []Figure) {
	for _, name := range slices.Sorted(maps.Keys(s.Tasks)) {
		for _, f := range append(figuresOf(s.Tasks[name]), s.Tasks[name].Info.figures()...) {
			f.Name, f.Labels = "task_"+f.Name, append(f.Labels, Label{Name: "task", Value: name})
			figures = append(figures, f)
		}
	}
	return figures
}

func appendRoles(figures []Figure, name, help string, roles guard.Roles) []Figure {
	for field, value := range reflect.ValueOf(roles).Fields() {
		figures = append(figures, Figure{Name: name, Help: help, Labels: []Label{{Name: "role", Value: field.Tag.Get("json")}}, Value: float64(value.Int())})
	}
	return figures
}
