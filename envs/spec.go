package envs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/arena"
)

// Limits of a Spec. They keep every size that derives from one far from overflow.
const (
	maxElements = 1 << 28 // of an observation, over all fields and stacked frames
	maxClasses  = 1 << 28
	maxStack    = 255
)

// Spec is what must be known of an environment before anything is allocated.
type Spec struct {
	Observation []Field
	Action      ActionSpace
	// Metrics name what the env reports of each episode beside its return, such as "is_success".
	Metrics []string
	// FrameSkip is the number of frames in a step. It only scales reported frames; 0 means 1.
	FrameSkip int
	// RewardClip is the default of algorithm.reward_clip; 0 means none.
	RewardClip float64
	// BaseBytes and InstanceBytes estimate, for the memory plan, what an open Env takes by
	// itself and for each of its instances.
	BaseBytes, InstanceBytes int
	// LibraryBytes estimates the pages of files that all open Envs on a host share.
	LibraryBytes int
	// ProbeBytes estimates what a process took that Config.Spec started and ended, its libraries included.
	ProbeBytes int
	// Workers says that this memory is in processes that the Env starts, which the plan lists apart.
	Workers bool
}

// Field is a named array in an observation.
type Field struct {
	Name string
	// DType is the type of the elements. The network reads Uint8 as a fraction of 255.
	DType DType
	// Shape is the shape of one frame. An image is height × width, or height × width × channels.
	Shape []int
	// Stack is how many of the latest frames the network sees; 0 means 1. The env writes only
	// the newest, and an episode's first frame stands in for those before it.
	Stack int
	// Classes, if not 0, says that each element is an Int32 from 0 to Classes−1, which the network
	// reads as that many inputs, one of them 1, or looks up in a table if model.embedding says so.
	Classes int
}

// Elements returns the number of values in one frame.
func (f Field) Elements() int { return arena.Product(f.Shape...) }

// Frames returns the number of frames that the network sees.
func (f Field) Frames() int { return max(f.Stack, 1) }

// Inputs returns the number of values that the network reads, over all stacked frames and with one-hot classes.
func (f Field) Inputs() int { return arena.Product(f.Frames(), f.Elements(), max(f.Classes, 1)) }

func list[T any](values []T) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ",") }

// String returns, for example, "screen: 4 x uint8[84,84]".
func (f Field) String() string {
	array := f.DType.String() + list(f.Shape)
	if f.Classes > 0 {
		array += fmt.Sprintf(" of %d classes", f.Classes)
	}
	if f.Frames() > 1 {
		return fmt.Sprintf("%s: %d x %s", f.Name, f.Stack, array)
	}
	return f.Name + ": " + array
}

// Validate reports what is wrong with the spec.
func (s Spec) Validate() error {
	if err := validateMetrics(s.Metrics); err != nil {
		return err
	}
	if len(s.Observation) == 0 {
		return errors.New("the observation has no field")
	}
	elements := 0
	for i, f := range s.Observation {
		switch {
		case f.Name == "" || slices.ContainsFunc(s.Observation[:i], func(g Field) bool { return g.Name == f.Name }):
			return fmt.Errorf("observation field %d needs a name of its own, not %q", i, f.Name)
		case f.DType.Size() == 0:
			return fmt.Errorf("observation field %q has no known dtype", f.Name)
		case slices.ContainsFunc(f.Shape, func(side int) bool { return side < 1 }):
			return fmt.Errorf("observation field %q has shape %v, but every side must be at least 1", f.Name, f.Shape)
		case f.Stack < 0 || f.Stack > maxStack:
			return fmt.Errorf("observation field %q stacks %d frames, but at most %d can be stacked", f.Name, f.Stack, maxStack)
		case f.Classes < 0 || f.Classes > 0 && f.DType != Int32:
			return fmt.Errorf("observation field %q has %d classes of %v, but classes are a positive number of int32", f.Name, f.Classes, f.DType)
		case f.Classes > maxClasses:
			return fmt.Errorf("observation field %q has %d classes, but may have at most %d", f.Name, f.Classes, maxClasses)
		}
		elements = arena.Sum(elements, arena.Product(f.Frames(), f.Elements()))
	}
	switch {
	case elements > maxElements:
		return fmt.Errorf("the observation %v has more than %d values", s.Observation, maxElements)
	case min(s.FrameSkip, s.BaseBytes, s.InstanceBytes, s.LibraryBytes, s.ProbeBytes) < 0 || !(s.RewardClip >= 0):
		return errors.New("FrameSkip, RewardClip and the estimates of memory cannot be negative")
	}
	return s.Action.validate(s.Observation)
}
