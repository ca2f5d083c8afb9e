package saved

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/rollout/exploration"
	"github.com/impala/impala/internal/store/checkpoint"
	"github.com/impala/impala/learner"
)

const (
	modelPrefix      = "model."
	normalizerPrefix = "normalizer."
	optimizerPrefix  = "optimizer."
)

// Group is the tensors of a checkpoint whose names share a prefix. On the device they are one buffer in the layout
// of the weights.
type Group struct {
	prefix  string
	tensors []network.Tensor
	buffer  device.Buffer
}

// Model returns all that a policy needs: the weights, and the normalizer's statistics.
func Model(arch *network.Architecture, params device.Buffer) []Group {
	return []Group{
		{prefix: modelPrefix, tensors: arch.Tensors(), buffer: params},
		{prefix: normalizerPrefix, tensors: arch.Statistics(), buffer: params},
	}
}

// Moments returns the optimizer's state.
func Moments(arch *network.Architecture, l *learner.Learner) []Group {
	var groups []Group
	for _, m := range l.Moments() {
		groups = append(groups, Group{prefix: optimizerPrefix + m.Name + ".", tensors: arch.Tensors(), buffer: m.Buffer})
	}
	return groups
}

// Tensors returns the tensors of some groups, ready to be streamed from the device.
func Tensors(converter *network.LayoutConverter, groups []Group) []checkpoint.Tensor {
	var tensors []checkpoint.Tensor
	for _, g := range groups {
		for _, t := range g.tensors {
			tensors = append(tensors, checkpoint.Tensor{
				Name:   g.prefix + t.Name,
				Shape:  t.Shape,
				Export: func(take func([]float32) error) error { return converter.Export(t, g.buffer, take) },
			})
		}
	}
	return tensors
}

// Load streams the tensors of some groups to the device.
func Load(f *checkpoint.File, converter *network.LayoutConverter, groups []Group) error {
	for _, g := range groups {
		for _, t := range g.tensors {
			if err := converter.Import(t, g.buffer, f.Values(g.prefix+t.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Difference says how a checkpoint's tensors under the group's prefix differ from its own. It is empty if they do not.
func (g Group) Difference(f *checkpoint.File) string {
	if all := g.differences(f); all != nil {
		return all[0]
	}
	return ""
}

func (g Group) differences(f *checkpoint.File) (all []string) {
	unmatched := f.Shapes()
	maps.DeleteFunc(unmatched, func(name string, _ []int) bool { return !strings.HasPrefix(name, g.prefix) })
	for _, t := range g.tensors {
		name := g.prefix + t.Name
		if shape, found := unmatched[name]; !found {
			all = append(all, "it has no "+name)
		} else if !slices.Equal(shape, t.Shape) {
			all = append(all, fmt.Sprintf("its %s has the shape %v, not %v", name, shape, t.Shape))
		}
		delete(unmatched, name)
	}
	for _, name := range slices.Sorted(maps.Keys(unmatched)) {
		all = append(all, "it also has "+name)
	}
	return all
}

const countsName = "exploration.lifetime_counts"

// Counts returns the tensor of the lifetime visit counts, if the run keeps any.
func Counts(b *exploration.Bonus) []checkpoint.Tensor {
	entries := b.Entries()
	if len(entries) == 0 {
		return nil
	}
	return []checkpoint.Tensor{{
		Name:     countsName,
		Shape:    []int{len(entries)},
		Integers: true,
		Export:   func(take func([]float32) error) error { return take(arena.View[float32](entries)) },
	}}
}

// LoadCounts streams the lifetime visit counts into a table, which may be of another size.
func LoadCounts(f *checkpoint.File, b *exploration.Bonus) error {
	piece := make([]uint64, 4096)
	read := f.Values(countsName)
	for left := arena.Product(f.Shapes()[countsName]...); left > 0; left -= len(piece) {
		piece = piece[:min(len(piece), left)]
		if err := read(arena.View[float32](piece)); err != nil {
			return err
		}
		b.Restore(piece)
	}
	return nil
}
