package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const int8Group = 4

// These are the offsets of the fields of Int8Columns, and its size.
const columnScale, columnSum, columnBias, columnsBytes = 0, panelBytes, 2 * panelBytes, 3 * panelBytes

var (
	// AVX2 needs two more registers than for floats: for the products, and for the ones by which it widens them.
	int8AVX2 = tileShape{name: "AVX2", vector: YMM, inRow: 2, panels: 1, tileRows: 5}
	vnni     = tileShape{name: "VNNI", vector: ZMM, inRow: 1, panels: 1, tileRows: 9}
	pairVNNI = tileShape{name: "PairVNNI", vector: ZMM, inRow: 2, panels: 2, tileRows: 9}
	quadVNNI = tileShape{name: "QuadVNNI", vector: ZMM, inRow: 4, panels: 4, tileRows: 6}
)

func int8Product(w tileShape) {
	TEXT("int8Product"+w.name, NOSPLIT, "func(a *byte, aRows, aCols *int32, ranges *float32, b *int8, columns, c *float32, cRows *int32, "+
		"rows, depth, rangeStride, bStride, accumulate int, floor float32)")
	eachTile(w, func(t *tile) {
		t.addDots()
		t.storeScaled()
	})
}

func (t *tile) addDots() {
	zeros := t.vector()
	VXORPS(zeros.AsY(), zeros.AsY(), zeros.AsY())
	for i := range t.sums {
		for range t.inRow {
			sum := t.vector()
			VMOVAPS(zeros, sum)
			t.sums[i] = append(t.sums[i], sum)
		}
	}
	addDot := func(x, weights, sum VecVirtual) { VPDPBUSD(weights, x, sum) }
	if !t.wide() {
		ones := zero()
		VPCMPEQW(ones, ones, ones)
		VPSRLW(U8(15), ones, ones)
		addDot = func(x, weights, sum VecVirtual) {
			products := YMM()
			VPMADDUBSW(weights, x, products)
			VPMADDWD(ones, products, products)
			VPADDD(products, sum, sum)
		}
	}
	rows, cols, b := t.rowsOfA(1), argument("aCols"), t.starts("b", "bStride")
	countDown(t.label("group"), argument("depth"), 1, func() {
		offset, weights := GP64(), make([]VecVirtual, len(b))
		MOVLQSX(Mem{Base: cols}, offset)
		for j, start := range b {
			weights[j] = t.vector()
			VMOVUPS(start, weights[j])
		}
		for i, row := range rows {
			x := t.vector()
			VBROADCASTSS(Mem{Base: row, Index: offset, Scale: 1}, x)
			for j, sum := range t.sums[i] {
				addDot(x, weights[j], sum)
			}
		}
		for _, start := range b[:t.panels] {
			ADDQ(U8(panelBytes), start.Base)
		}
		ADDQ(U8(4), cols)
	})
}

// storeScaled turns the integer sums into results, and moves on to the next tile's ranges.
func (t *tile) storeScaled() {
	columns, ranges := argument("columns"), argument("ranges")
	columnStride := vectorBytes
	if t.wide() {
		columnStride = columnsBytes
	}
	for _, sums := range t.sums {
		low, step := t.vector(), t.vector()
		VBROADCASTSS(Mem{Base: ranges}, low)
		VBROADCASTSS(Mem{Base: ranges, Disp: 4}, step)
		for j, sum := range sums {
			column, offset := Mem{Base: columns, Disp: j * columnStride}, t.vector()
			VMOVUPS(column.Offset(columnBias), offset)
			VFMADD231PS(column.Offset(columnSum), low, offset)
			VCVTDQ2PS(sum, sum)
			VMULPS(column.Offset(columnScale), sum, sum)
			VFMADD213PS(offset, step, sum)
		}
		ADDQ(address("rangeStride"), ranges)
	}
	MOVQ(ranges, address("ranges"))
	panels := []Mem{{Base: argument("c")}}
	for len(panels) < t.inRow {
		panels = append(panels, panels[0].Offset(len(panels)*int(t.vector().Size())))
	}
	t.addC(panels)
	t.store(panels)
}
