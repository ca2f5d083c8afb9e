package simd

import (
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

// Lockstep relies on this, where nodes have CPUs of different ages.
func TestAVX512GivesTheBitsOfAVX2(t *testing.T) {
	if !hasAVX512 {
		t.Skip("this CPU has no AVX-512")
	}
	defer func() { hasAVX512 = true }()
	random := rng.New(9)
	for rows := 1; rows <= 40; rows++ {
		wide, scratch := sparseProduct(random, rows, groupLen*(1+random.IntN(9))), make([]uint16, NonzeroScratchLen(rows))
		narrow := wide
		narrow.C = slices.Clone(wide.C)
		hasAVX512 = true
		wide.FindNonzeroColumns(scratch)
		wide.Run()
		hasAVX512 = false
		narrow.FindNonzeroColumns(scratch)
		narrow.Run()
		testkit.Close(t, "C", wide.C, narrow.C, 0)
	}

	x := testkit.Normal(random, 1000)
	narrow := make([]float32, len(x))
	Tanh(narrow, x)
	hasAVX512 = true
	Tanh(x, x)
	testkit.Close(t, "tanh", x, narrow, 0)
}

func TestVNNIGivesTheBitsOfAVX2(t *testing.T) {
	if !hasVNNI {
		t.Skip("this CPU has no VNNI")
	}
	defer func() { hasVNNI = true }()
	random := rng.New(10)
	for rows := 1; rows <= 40; rows++ {
		wide := randomInt8Product(random, rows, 1+random.IntN(50))
		narrow := wide
		narrow.C = slices.Clone(wide.C)
		hasVNNI = true
		wide.Run()
		hasVNNI = false
		narrow.Run()
		testkit.Close(t, "C", wide.C, narrow.C, 0)
	}
}
