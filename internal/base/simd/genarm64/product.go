package main

import "fmt"

const (
	// Six rows of four vectors and a row of B leave four of the 32 registers for values of A.
	tileRows  = 6
	valuesOfA = usableVectors - (tileRows+1)*panelVectors

	unroll         = 8
	cacheLineBytes = 64
)

// product computes one panel, in tiles as tall as the remaining rows allow. Each sum starts from the bias
// and takes one fused multiply-add for each column, as on amd64, so it has the same bits.
func product() {
	function("productNEON", "(a *float32, aRows, aCols *int32, nonzero *uint16, b, c *float32, cRows *int32, bias, prefetch0, prefetch1 *float32, "+
		"rows, depth, nonzeroStride, bStride, cStride, prefetchStride0, prefetchStride1, accumulate int, floor float32)")
	t := tile{
		a: argument("a"), aRows: argument("aRows"), aCols: argument("aCols"), nonzero: argument("nonzero"),
		b: argument("b"), c: argument("c"), cRows: argument("cRows"),
		prefetches: [2]prefetch{
			{from: argument("prefetch0"), stride: argument("prefetchStride0")},
			{from: argument("prefetch1"), stride: argument("prefetchStride1")},
		},
	}
	rows := argument("rows")
	for height := tileRows; height > 0; height-- {
		t.sums = make([][]vector, height)
		label(t.label("tile"))
		op("CMP", height, rows)
		op("BLT", t.label("done"))
		scope(func() {
			t.begin()
			scope(t.accumulate)
			t.store()
			op("ADD", argument("nonzeroStride"), t.nonzero)
		})
		op("ADD", 4*height, t.aRows)
		op("ADD", 4*height, t.cRows)
		op("SUB", height, rows)
		op("B", t.label("tile"))
		label(t.label("done"))
	}
	op("RET")
}

// tile emits the code for some rows of a product.
type tile struct {
	a, aRows, aCols, nonzero, b, c, cRows register
	prefetches                            [2]prefetch
	sums                                  [][]vector // [row][panelVectors]
}

// prefetch is a place in memory that moves on with each iteration of the main loop.
type prefetch struct{ from, stride register }

func (t *tile) label(name string) string { return fmt.Sprint(name, len(t.sums)) }

// eachRow visits the sums of every row, with the address of that row in C.
func (t *tile) eachRow(visit func(sums []vector, place register)) {
	for i, sums := range t.sums {
		scope(func() { visit(sums, locate(t.c, t.cRows.at(4*i))) })
	}
}

func (t *tile) begin() {
	bias := argument("bias")
	for i := range t.sums {
		t.sums[i] = loadRow(bias, panelVectors)
	}
	op("CBZ", argument("accumulate"), t.label("begun"))
	t.eachRow(func(sums []vector, place register) {
		for j, held := range loadRow(place, panelVectors) {
			op("VFADD", held, sums[j], sums[j])
		}
	})
	label(t.label("begun"))
}

func (t *tile) accumulate() {
	var rows []register
	for i := range t.sums {
		rows = append(rows, locate(t.a, t.aRows.at(4*i)))
	}
	// A list starts with the number of columns that it leaves out.
	remaining, entries := argument("depth"), newRegister()
	op("MOVHU", t.nonzero.at(0), entries)
	op("SUB", entries, remaining)
	op("ADD", 2, t.nonzero, entries)
	for _, steps := range []int{unroll, 1} {
		loop, end := t.label(fmt.Sprintf("by%drows", steps)), t.label(fmt.Sprintf("after%drows", steps))
		op("SUBS", steps, remaining)
		op("BLT", end)
		label(loop)
		for k := range steps {
			scope(func() { t.step(entries.at(2*k), rows) })
		}
		if steps == unroll {
			t.prefetch()
		}
		op("ADD", 2*steps, entries)
		op("SUBS", steps, remaining)
		op("BGE", loop)
		label(end)
		op("ADD", steps, remaining)
	}
}

// prefetch asks for two cache lines from each place.
func (t *tile) prefetch() {
	for _, p := range t.prefetches {
		op("PRFM", p.from.at(0), "PLDL2KEEP")
		op("PRFM", p.from.at(cacheLineBytes), "PLDL2KEEP")
		op("ADD", p.stride, p.from)
	}
}

// step adds a column of A times that row of B. The list's entry is eight times their index.
func (t *tile) step(entry string, rows []register) {
	column, rowOfB := newRegister(), newRegister()
	op("MOVHU", entry, column)
	op("ADD", column.shifted(3), t.b, rowOfB)
	op("LSR", 1, column)
	op("MOVW", fmt.Sprintf("(%v)(%v)", t.aCols, column), column)
	weights, values := loadRow(rowOfB, panelVectors), newVectors(valuesOfA)
	for i, row := range rows {
		x := values[i%len(values)]
		op("FMOVS", fmt.Sprintf("(%v)(%s)", row, column.shifted(2)), x.scalar())
		for j, sum := range t.sums[i] {
			op("VFMLA", x.as("S[0]"), weights[j], sum)
		}
	}
}

func (t *tile) store() {
	floor := broadcast("floor")
	t.eachRow(func(sums []vector, place register) {
		for _, sum := range sums {
			op("VFMAX", floor, sum, sum)
		}
		storeRow(sums, place)
	})
}

// peak has the sums of a whole tile, and the product's form of the multiply-add.
func peak() {
	function("peakNEON", "(rounds int)")
	factor := zero()
	var sums [tileRows * panelVectors]vector
	for i := range sums {
		sums[i] = zero()
	}
	countDown("round", argument("rounds"), 1, func() {
		for _, sum := range sums {
			op("VFMLA", factor.as("S[0]"), factor, sum)
		}
	})
	op("RET")
}
