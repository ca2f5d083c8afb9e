package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// tileShape is the shape of a register tile. All sum in the same order, and so give the same bits.
type tileShape struct {
	name     string
	vector   func() VecVirtual
	inRow    int // vectors in a row of a tile
	panels   int // that they make up
	tileRows int
	paired   bool // A row of the tile is two of the product; see [tile.interleave].
}

// rowsEach returns how many of the product's rows a row of the tile is.
func (w tileShape) rowsEach() int {
	if w.paired {
		return 2
	}
	return 1
}

func (w tileShape) wide() bool { return w.vector().Size() > vectorBytes }

// eachTile is a product's loop over its rows: whole tiles first, and then a shorter one. It keeps its place in the arguments.
func eachTile(w tileShape, body func(*tile)) {
	for height := w.tileRows; height > 0; height-- {
		t := &tile{tileShape: w, sums: make([][]VecVirtual, height)}
		Label(t.label("tile"))
		rows := height * w.rowsEach()
		CMPQ(address("rows"), U8(rows))
		JL(LabelRef(t.label("done")))
		body(t)
		ADDQ(U8(4*rows), address("aRows"))
		ADDQ(U8(4*rows), address("cRows"))
		SUBQ(U8(rows), address("rows"))
		JMP(LabelRef(t.label("tile")))
		Label(t.label("done"))
	}
	ret()
}

// tile emits the code for some rows of a product.
type tile struct {
	tileShape
	sums [][]VecVirtual
}

func (t *tile) label(name string) string { return fmt.Sprint(name, len(t.sums)) }

// starts returns where the vectors of a row lie, in an operand whose panels are so far apart.
func (t *tile) starts(operand, stride string) []Mem {
	starts := []Mem{{Base: argument(operand)}}
	if !t.wide() {
		return append(starts, starts[0].Offset(vectorBytes))
	}
	for len(starts) < t.panels {
		next := argument(stride)
		ADDQ(starts[len(starts)-1].Base, next)
		starts = append(starts, Mem{Base: next})
	}
	return starts
}

// eachSum visits every accumulator with its place in C. The vectors of a row at offset 0 would lie at c.
func (t *tile) eachSum(c []Mem, visit func(sum VecVirtual, place Mem)) {
	cRows, row := argument("cRows"), GP64()
	for i, sums := range t.sums {
		for j, sum := range sums {
			if j%len(c) == 0 {
				MOVLQSX(Mem{Base: cRows, Disp: 4 * (i*t.rowsEach() + j/len(c))}, row)
			}
			visit(sum, c[j%len(c)].Idx(row, 4))
		}
	}
}

// rowsOfA returns the address of each of the tile's rows of A, whose values have so many bytes.
func (t *tile) rowsOfA(valueBytes uint8) []Register {
	a, aRows := argument("a"), argument("aRows")
	rows := make([]Register, len(t.sums))
	for i := range rows {
		rows[i] = GP64()
		MOVLQSX(Mem{Base: aRows, Disp: 4 * i * t.rowsEach()}, rows[i])
		LEAQ(Mem{Base: a, Index: rows[i], Scale: valueBytes}, rows[i])
	}
	return rows
}

// addC adds what C holds to the sums, if the product accumulates.
func (t *tile) addC(c []Mem) {
	CMPQ(address("accumulate"), U8(0))
	JE(LabelRef(t.label("added")))
	t.eachSum(c, func(sum VecVirtual, place Mem) { VADDPS(place, sum, sum) })
	Label(t.label("added"))
}

func (t *tile) store(c []Mem) {
	floor := t.vector()
	VBROADCASTSS(address("floor"), floor)
	t.eachSum(c, func(sum VecVirtual, place Mem) {
		VMAXPS(sum, floor, sum) // In this order a NaN survives.
		VMOVUPS(sum, place)
	})
}
