package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const unroll = 8

var (
	// Six rows of two vectors, two vectors of B and a broadcast take fifteen of the sixteen registers.
	avx2 = tileShape{name: "AVX2", vector: YMM, inRow: 2, panels: 1, tileRows: 6}
	// Here the registers for the rows' addresses are the limit.
	avx512     = tileShape{name: "AVX512", vector: ZMM, inRow: 1, panels: 1, tileRows: 9}
	pairAVX512 = tileShape{name: "PairAVX512", vector: ZMM, inRow: 2, panels: 2, tileRows: 9}
	// A core can load little more than one value for two multiply-adds. These shapes come within that.
	quadAVX512           = tileShape{name: "QuadAVX512", vector: ZMM, inRow: 4, panels: 4, tileRows: 6}
	pairedRowsAVX512     = tileShape{name: "PairedRowsAVX512", vector: ZMM, inRow: 2, panels: 1, tileRows: 9, paired: true}
	pairedRowsPairAVX512 = tileShape{name: "PairedRowsPairAVX512", vector: ZMM, inRow: 4, panels: 2, tileRows: 6, paired: true}
)

// product keeps its place in what it prefetches in its arguments, to leave the registers to the tile.
func product(w tileShape) {
	TEXT("product"+w.name, NOSPLIT, "func(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32, "+
		"rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)")
	eachTile(w, func(t *tile) {
		t.begin()
		t.interleave()
		t.accumulate()
		t.interleave()
		t.store(t.starts("c", "cStride"))
		ADDQ(argument("nonzeroStride"), address("nonzero"))
	})
}

func (t *tile) begin() {
	bias := argument("bias")
	for i := range t.sums {
		for j := range t.inRow {
			sum := t.vector()
			VMOVUPS(Mem{Base: bias, Disp: j % (t.inRow / t.rowsEach()) * int(sum.Size())}, sum)
			t.sums[i] = append(t.sums[i], sum)
		}
	}
	t.addC(t.starts("c", "cStride"))
}

// interleave turns the sums of two rows into those of their even outputs and of their odd outputs, or back. In each
// of those the rows alternate, so one broadcast of 64 bits serves both rows.
func (t *tile) interleave() {
	if !t.paired {
		return
	}
	bits, even, odd := GP32(), K(), K()
	MOVL(U32(0x5555), bits)
	KMOVW(bits, even)
	KNOTW(even, odd)
	for _, sums := range t.sums {
		for j, first := range sums[:t.panels] {
			second, before := sums[t.panels+j], t.vector()
			VMOVAPS(first, before)
			VMOVSLDUP(second, odd, first)
			VMOVSHDUP(before, even, second)
		}
	}
}

func (t *tile) accumulate() {
	rows := t.rowsOfA(4)
	cols, list, b, depth := argument("aCols"), argument("nonzero"), t.starts("b", "bStride"), GP64()
	MOVWQZX(Mem{Base: list}, depth)
	NEGQ(depth)
	ADDQ(address("depth"), depth)
	for _, steps := range []int{unroll, 1} {
		loop, end := t.label(fmt.Sprintf("by%drows", steps)), t.label(fmt.Sprintf("after%drows", steps))
		SUBQ(U8(steps), depth)
		JL(LabelRef(end))
		Label(loop)
		for k := range steps {
			t.step(Mem{Base: list, Disp: 2 * (1 + k)}, cols, rows, b)
		}
		if steps == unroll {
			t.prefetch("prefetch0", "prefetchStride0")
			t.prefetch("prefetch1", "prefetchStride1")
		}
		ADDQ(U8(2*steps), list)
		SUBQ(U8(steps), depth)
		JGE(LabelRef(loop))
		Label(end)
		ADDQ(U8(steps), depth)
	}
}

// prefetch asks for two cache lines for each panel.
func (t *tile) prefetch(pointer, stride string) {
	from := argument(pointer)
	for line := range 2 * t.panels {
		PREFETCHT1(Mem{Base: from, Disp: 64 * line})
	}
	ADDQ(address(stride), from)
	MOVQ(from, address(pointer))
}

// step adds a column of A times that row of B. The list's entry is eight times their index.
func (t *tile) step(entry Mem, cols Register, rows []Register, b []Mem) {
	loads, broadcast := []func(...Op){VMOVUPS}, VBROADCASTSS
	if t.paired {
		loads, broadcast = []func(...Op){VMOVSLDUP, VMOVSHDUP}, VBROADCASTSD
	}
	offset := GP64()
	MOVWQZX(entry, offset)
	var weights []VecVirtual
	for _, load := range loads {
		for _, start := range b {
			weights = append(weights, t.vector())
			load(start.Idx(offset, panelBytes/8), weights[len(weights)-1])
		}
	}
	SHRQ(U8(1), offset)
	MOVLQSX(Mem{Base: cols, Index: offset, Scale: 1}, offset)
	for i, row := range rows {
		a := Mem{Base: row, Index: offset, Scale: 4}
		if t.inRow == 1 {
			VFMADD231PS_BCST(a, weights[0], t.sums[i][0])
			continue
		}
		x := t.vector()
		broadcast(a, x)
		for j, sum := range t.sums[i] {
			VFMADD231PS(weights[j], x, sum)
		}
	}
}

// peak has enough sums to hide the latency of any multiply-add.
func peak(w tileShape) {
	TEXT("peak"+w.name, NOSPLIT, "func(rounds int)")
	var sums [12]VecVirtual
	factor := w.vector()
	VXORPS(factor.AsY(), factor.AsY(), factor.AsY())
	for i := range sums {
		sums[i] = w.vector()
		VMOVAPS(factor, sums[i])
	}
	countDown("round", argument("rounds"), 1, func() {
		for _, sum := range sums {
			VFMADD231PS(factor, factor, sum)
		}
	})
	ret()
}
