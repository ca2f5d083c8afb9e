package group

import (
	"slices"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

func place(t *testing.T, p *Placement, actors ...int) (nodes []*placedNode) {
	for _, n := range actors {
		node := &placedNode{actors: n, move: make(chan struct{})}
		_, err := p.add(t.Context(), node)
		testkit.Must(t, err)
		nodes = append(nodes, node)
	}
	return nodes
}

func ranksOf(nodes []*placedNode) (ranks []int) {
	for _, node := range nodes {
		ranks = append(ranks, node.rank)
	}
	return ranks
}

func TestANodeGoesToTheLearnerThatNeedsItMost(t *testing.T) {
	async := &Placement{maxNodes: 9, learners: []*Ready{{Actors: 3}, {}}}
	if got := ranksOf(place(t, async, 2, 2, 8, 2, 2)); !slices.Equal(got, []int{1, 1, 0, 1, 1}) {
		t.Errorf("they go to %v", got)
	}
	lockstep := &Placement{maxNodes: 9, lockstep: true, learners: []*Ready{{Actors: 3, Vacant: 1}, {Vacant: 4}}}
	if got := ranksOf(place(t, lockstep, 3, 8, 1)); !slices.Equal(got, []int{1, 0, 1}) {
		t.Errorf("in lockstep they go to %v", got)
	}
}

func TestANodeIsMovedOnlyIfThatEvensTheLearnersOut(t *testing.T) {
	p := &Placement{maxNodes: 9, learners: []*Ready{{}, {}}}
	nodes := place(t, p, 2, 2, 2)
	p.rebalance()
	if len(p.nodes) != 3 {
		t.Fatal("a node was moved from two to one")
	}
	p.remove(nodes[1])
	p.rebalance()
	<-nodes[0].move
	if back := place(t, p, 2)[0]; back.rank != 1 {
		t.Errorf("it comes back to learner %d", back.rank)
	}
}
