// Package rng derives every random stream of a run from its seed.
//
// A stream is keyed by its purpose and by a global env id, never by a process, so what an env
// draws does not depend on how envs are spread over processes.
package rng

import "math/rand/v2"

// Purpose separates the streams that share a seed and an id.
type Purpose uint64

// These are the purposes. Their values are part of what a seed means.
const (
	Weights Purpose = iota + 1
	Env
	Actions
	Resume
	Restart
	Evaluation
	Node
	Batches
	Learner
	Matches
	Population
)

// Derive returns the seed of the stream for a purpose and an id.
func Derive(seed uint64, purpose Purpose, id int) uint64 {
	return mix(mix(mix(seed)+uint64(purpose)) + uint64(id))
}

// New returns a generator that starts from seed.
func New(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, mix(seed))) }

// Stream is a generator that can start again without allocating.
type Stream struct {
	*rand.Rand
	source rand.PCG
}

// NewStream returns a stream that is yet to be seeded.
func NewStream() *Stream {
	s := &Stream{}
	s.Rand = rand.New(&s.source)
	return s
}

// Seed makes the stream that of New(seed).
func (s *Stream) Seed(seed uint64) { s.source.Seed(seed, mix(seed)) }

// mix is one round of SplitMix64 (Steele, Lea and Flood, 2014).
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
