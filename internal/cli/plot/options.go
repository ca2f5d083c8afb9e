package plot

import (
	"errors"
	"fmt"

	"gonum.org/v1/plot/vg"
)

// Axis is the field of metrics.jsonl that stands for time.
type Axis string

// These are the choices of x axis.
const (
	Steps   Axis = "steps"
	Frames  Axis = "frames"
	Seconds Axis = "seconds"
)

// Options are the flags of the same names. Only Axis is required.
type Options struct {
	Axis    Axis
	Metrics []string // With none, the figure is an overview of the runs, or the lineage of a population.
	By      []string // These settings part runs into groups and are in every label, whoever has set them.

	Title, XLabel string
	YLabels       []string  // These are in the order of Metrics.
	Labels        []string  // Each is OLD=NEW, and renames a legend's entry, a setting or an env.
	YLimits       []float64 // These are the low and the high end of the axes of Metrics.

	Width, Height vg.Length
	Columns       int
	Font          string // It is "sans", "serif" or the path of a TrueType font.
	FontSize      vg.Length
	DPI           int
}

// ErrNoRun is the cause of having nothing to draw.
var ErrNoRun = errors.New("no run to plot")

// OptionError is a mistake in the Options, which shows only once the runs have been read.
type OptionError struct{ error }

func optionErrorf(format string, args ...any) error { return OptionError{fmt.Errorf(format, args...)} }
