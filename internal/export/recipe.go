package export

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/envkit/spaces"
)

// Recipe is how policy.py gets from an env's own observations to the network's, and back to its actions.
type Recipe struct {
	Format    string  `json:"format"`
	FrameSkip int     `json:"frame_skip"` // An action is held for so many of the env's steps.
	MaxOfTwo  bool    `json:"brighter"`   // A frame is the maximum of the last two of those.
	Fields    []field `json:"fields"`     // These are the ones that are not dropped.
	Mask      string  `json:"mask"`
	// Named says that an observation is arrays by the names of their fields, and has no Gymnasium space.
	Named  bool            `json:"named"`
	Spaces json.RawMessage `json:"spaces"` // It is a spaces.Description.

	// SharedChoices is the network's number of options in each choice, in a run with tasks. A task may have fewer.
	SharedChoices []int `json:"shared_choices,omitempty"`
	// Tasks has the recipe of each of env.tasks. This one is then the first's.
	Tasks map[string]Recipe `json:"tasks,omitempty"`
}

// field is what happens to a field, in order.
type field struct {
	Name   string  `json:"name"`
	Grey   bool    `json:"grey"`
	Sizes  [][]int `json:"sizes"` // It is resized to each in turn.
	Frames int     `json:"frames"`
}

// emulator is an envs.Config whose only field is a screen, resized after the maximum of the last two
// in its frame skip has been taken.
type emulator interface {
	Screen(ctx context.Context) (shape []int, err error)
}

// NewRecipe asks an env what it gives before its options have made spec of that.
func NewRecipe(ctx context.Context, env config.Env, spec envs.Spec) (Recipe, error) {
	names := env.TaskNames()
	if names == nil {
		return taskRecipe(ctx, env, spec)
	}
	tasks := map[string]Recipe{}
	for _, task := range env.Tasks() {
		r, err := taskRecipe(ctx, task.Env, spec)
		if err != nil {
			return r, fmt.Errorf("the task %q: %w", task.Name, err)
		}
		r.SharedChoices = spec.Action.Choices
		tasks[task.Name] = r
	}
	first := tasks[names[0]]
	first.Tasks = tasks
	return first, nil
}

func taskRecipe(ctx context.Context, env config.Env, spec envs.Spec) (Recipe, error) {
	r := Recipe{Format: format, FrameSkip: max(env.FrameSkip, 1), Mask: spec.Action.Mask}
	raw, err := r.rawSpec(ctx, env.Settings)
	if err != nil {
		return r, err
	}
	for _, f := range spec.Observation {
		was := f // The mask may be one that only the tasks together have.
		if i := slices.IndexFunc(raw.Observation, func(g envs.Field) bool { return g.Name == f.Name }); i >= 0 {
			was = raw.Observation[i]
		}
		steps := field{Name: f.Name, Grey: len(f.Shape) < len(was.Shape), Sizes: [][]int{}, Frames: f.Frames()}
		if len(f.Shape) >= 2 && !slices.Equal(f.Shape[:2], was.Shape[:2]) {
			steps.Sizes = append(steps.Sizes, f.Shape[:2])
		}
		r.Fields = append(r.Fields, steps)
	}
	if e, ok := env.Settings.(emulator); ok {
		r.FrameSkip = raw.FrameSkip
		r.MaxOfTwo = raw.FrameSkip > 1
		r.Fields[0].Sizes = slices.Insert(r.Fields[0].Sizes, 0, raw.Observation[0].Shape)
		raw.Observation[0].Shape, err = e.Screen(ctx)
		if err != nil {
			return r, err
		}
	}
	r.Named = r.Spaces == nil
	if r.Named {
		r.Spaces, err = describe(raw)
	}
	return r, err
}

// rawSpec returns a family's own spec, and keeps the description of its spaces if it has one.
func (r *Recipe) rawSpec(ctx context.Context, family envs.Config) (envs.Spec, error) {
	describer, ok := family.(spaces.Describer)
	if !ok {
		return family.Spec(ctx)
	}
	description, err := describer.Describe(ctx)
	if err != nil {
		return envs.Spec{}, err
	}
	r.Spaces = description.RawMessage
	return description.Spec()
}

// describe returns the spaces.Description that takes each field as it is, from under its name.
func describe(spec envs.Spec) (json.RawMessage, error) {
	var fields []object
	for _, f := range spec.Observation {
		shape := f.Shape
		if len(shape) == 0 {
			shape = []int{1}
		}
		axes := make([]int, len(shape))
		for i := range axes {
			axes[i] = i
		}
		described := object{
			"name": f.Name, "dtype": f.DType.String(), "shape": shape, "classes": f.Classes,
			"source": "observation", "path": []string{f.Name}, "raw_shape": shape, "axes": axes,
		}
		if f.Classes > 0 {
			described["low"], described["high"] = 0, f.Classes-1
		} else if limits, isInteger := integerLimits[f.DType]; isInteger {
			described["low"], described["high"] = limits[0], limits[1]
		}
		fields = append(fields, described)
	}

	return json.Marshal(object{"fields": fields, "action": describeAction(spec.Action)})
}

// describeAction gives the choices as one array and the vector as another, or else as a dict of the two.
func describeAction(a envs.ActionSpace) object {
	choices := object{"dtype": "int64", "shape": []int{len(a.Choices)}, "choices": a.Choices, "start": make([]int, len(a.Choices))}
	if len(a.Choices) == 1 {
		choices["shape"] = []int{}
	}
	vector := object{"dtype": "float32", "shape": []int{len(a.Low)}, "low": a.Low, "high": a.High}
	tree := choices
	switch {
	case len(a.Choices) == 0:
		tree = vector
	case a.Continuous():
		tree = object{"keys": []string{"choices", "vector"}, "parts": []object{choices, vector}}
	}
	action := object{"choices": a.Choices, "low": a.Low, "high": a.High, "tree": tree}
	// Programs that read an export's JSON find these here, for an action that is not nested.
	for _, key := range []string{"dtype", "shape", "start"} {
		if value, ok := tree[key]; ok {
			action[key] = value
		}
	}
	return action
}

type object = map[string]any

var integerLimits = map[envs.DType][2]int64{
	envs.Uint8: {0, math.MaxUint8}, envs.Uint16: {0, math.MaxUint16},
	envs.Int8: {math.MinInt8, math.MaxInt8}, envs.Int16: {math.MinInt16, math.MaxInt16},
	envs.Int32: {math.MinInt32, math.MaxInt32}, envs.Int64: {math.MinInt64, math.MaxInt64},
}
