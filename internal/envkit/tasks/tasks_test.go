package tasks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/envkit/autoreset"
	"github.com/impala/impala/internal/testkit"
)

var position = envs.Field{Name: "position", DType: envs.Uint8, Shape: []int{1}}

func plain(choices ...int) envs.Spec {
	return envs.Spec{Observation: []envs.Field{position}, Action: envs.Discrete(choices...)}
}

// masked has its mask before its other field.
func masked(choices ...int) envs.Spec {
	s := plain(choices...)
	s.Action.Mask = "legal"
	s.Observation = []envs.Field{{Name: "legal", DType: envs.Int8, Shape: []int{options(s)}}, position}
	return s
}

func TestSharedSpaces(t *testing.T) {
	wide, steering := plain(2), plain(2)
	wide.Observation = []envs.Field{{Name: "position", DType: envs.Uint8, Shape: []int{2}}}
	steering.Action.Low, steering.Action.High = []float32{-1}, []float32{1}
	for _, c := range []struct {
		a, b envs.Spec
		want string
	}{
		{plain(3), plain(3), "[position: uint8[1]] discrete[3] <nil>"},
		{masked(3), masked(3), "[legal: int8[3] position: uint8[1]] discrete[3] masked by legal <nil>"},
		{plain(3, 2), plain(2, 4), "[position: uint8[1] action_mask: int8[7]] discrete[3,4] masked by action_mask <nil>"},
		{plain(3), masked(3), "[position: uint8[1] legal: int8[3]] discrete[3] masked by legal <nil>"},
		{plain(2), wide, `"a" and "b" cannot share a policy: one observes [position: uint8[1]], and the other [position: uint8[2]]`},
		{plain(2), plain(2, 2), "the actions of one are discrete[2], and of the other discrete[2,2]"},
		{plain(2), steering, "and of the other discrete[2] and continuous from [-1] to [1]"},
	} {
		s, err := Shared([]string{"a", "b"}, []envs.Spec{c.a, c.b})
		if got := fmt.Sprint(s.Observation, " ", s.Action, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// scripted is an env whose step is a function.
type scripted func(b *envs.Batch)

func (s scripted) Step(b *envs.Batch) error {
	s(b)
	return nil
}

func (scripted) Close() error { return nil }

func newBatch(n, options int) *envs.Batch {
	b := &envs.Batch{Restart: make([]bool, n), Actions: make([]envs.Action, n), Rewards: make([]float32, n), Outcomes: make([]envs.Outcome, n)}
	for range n {
		b.Observations = append(b.Observations, envs.Observation{{0}, []byte(strings.Repeat("?", options))})
	}
	return b
}

func TestAMaskAllowsOnlyWhatATaskHasAndAllows(t *testing.T) {
	first, second := masked(2, 3), plain(4, 1)
	shared, err := Shared([]string{"a", "b"}, []envs.Spec{first, second})
	testkit.Must(t, err)
	var v Vector
	v.Add("a", Widen(scripted(func(b *envs.Batch) {
		copy(b.Observations[0][0], []byte{0, 0, 0, 1, 1}) // The first choice has no option left.
		copy(b.Observations[1][0], []byte{0, 1, 1, 0, 0})
		b.Observations[0][1][0], b.Observations[1][1][0], b.Rewards[1] = 10, 11, 5
	}), first, shared, 2), []int{0, 2})
	v.Add("b", Widen(scripted(func(b *envs.Batch) { b.Observations[0][0][0], b.Outcomes[0] = 20, envs.Terminated }), second, shared, 1), []int{1})

	b := newBatch(3, 7)
	testkit.NoAllocations(t, func() error { return v.Step(b) })
	const want = "[[[10] [1 1 0 0 0 1 1]] [[20] [1 1 1 1 1 0 0]] [[11] [0 1 0 0 1 0 0]]] [0 0 5] [0 2 0]"
	if got := fmt.Sprintf("%d %v %d", b.Observations, b.Rewards, b.Outcomes); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATaskSitsOutWhileAnotherOnlyRestarts(t *testing.T) {
	var v Vector
	var calls []string
	v.Add("vector", scripted(func(b *envs.Batch) {
		calls = append(calls, fmt.Sprint("vector", b.Restart))
		if len(calls) == 1 {
			b.Outcomes[0] = autoreset.TruncatedAndReset
		}
	}), []int{0})
	v.Add("single", scripted(func(b *envs.Batch) {
		calls = append(calls, fmt.Sprintf("single%v %d", b.Restart, b.Outcomes))
		b.Outcomes[0] = envs.Truncated
	}), []int{1, 2})
	b := newBatch(3, 0)
	for range 3 {
		autoreset.Prepare(b)
		testkit.Must(t, v.Step(b))
	}
	const want = "[vector[false] single[false false] [0 0] vector[true] vector[false] single[true false] [0 0]]"
	if got := fmt.Sprint(calls); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
