package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	windowPixels = 3
	channelGroup = 2 // in one iteration
)

// lineProduct walks along nine lines, a pixel of A at a time. A line's sums are those of the three windows that hold
// the pixel: the first is just begun, and the last is finished by it.
func lineProduct() {
	TEXT("lineProductAVX512", NOSPLIT, "func(a *float32, aRows *int32, b, c *float32, cRows *int32, bias *float32, "+
		"rows, width, channels, accumulate int, floor float32)")
	eachTile(tileShape{vector: ZMM, inRow: windowPixels, panels: 1, tileRows: 9}, func(t *tile) {
		w := walk{tile: t, lines: t.rowsOfA(4), column: GP64(), begun: AllocLocal(8)}
		for i := range t.sums {
			t.sums[i] = []VecVirtual{ZMM(), ZMM(), ZMM()}
		}
		XORQ(w.column, w.column)
		MOVQ(w.column, w.begun)
		w.pixel(0, 0)
		w.pixel(0, 1)
		Label(t.label("inner"))
		w.pixel(0, 2)
		begun := GP64()
		MOVQ(w.begun, begun)
		CMPQ(begun, address("width"))
		JL(LabelRef(t.label("inner")))
		w.pixel(1, 2)
		w.pixel(2, 2)
	})
}

// walk emits the code for some lines.
type walk struct {
	*tile
	lines  []Register
	column Register // counts the values of a line that have been read
	begun  Mem      // counts the pixels that have been
}

// pixel adds the next pixel to the windows in which it has the places from first to last. At the ends of a line, those are not all.
func (w *walk) pixel(first, last int) {
	name := fmt.Sprintf("places%dto%din", first, last)
	if first == 0 {
		w.beginWindow(w.label(name + "Begun"))
	}
	b, bStride := argument("b"), argument("channels")
	SHLQ(U8(6), bStride) // times panelBytes
	countDown(w.label(name), argument("channels"), channelGroup, func() {
		for k := range channelGroup {
			var weights [windowPixels]VecVirtual
			for place := first; place <= last; place++ {
				row := Mem{Base: b, Disp: k * panelBytes}
				if place > 0 {
					row = row.Idx(bStride, uint8(place))
				}
				weights[place] = ZMM()
				VMOVUPS(row, weights[place])
			}
			for i, line := range w.lines {
				x := ZMM()
				VBROADCASTSS(Mem{Base: line, Index: w.column, Scale: 4, Disp: 4 * k}, x)
				for place := first; place <= last; place++ {
					VFMADD231PS(weights[place], x, w.sums[i][place])
				}
			}
		}
		ADDQ(U32(channelGroup*panelBytes), b)
		ADDQ(U8(channelGroup), w.column)
	})
	if last == windowPixels-1 {
		floor := ZMM()
		VBROADCASTSS(address("floor"), floor)
		w.eachWindow(last, func(sum VecVirtual, place Mem) {
			VMAXPS(sum, floor, sum)
			VMOVUPS(sum, place)
		})
	}
	for _, sums := range w.sums {
		for place := min(last, windowPixels-2); place >= first; place-- {
			VMOVAPS(sums[place], sums[place+1])
		}
	}
	INCQ(w.begun)
}

func (w *walk) beginWindow(begun string) {
	bias := ZMM()
	VMOVUPS(Mem{Base: argument("bias")}, bias)
	for _, sums := range w.sums {
		VMOVAPS(bias, sums[0])
	}
	CMPQ(address("accumulate"), U8(0))
	JE(LabelRef(begun))
	w.eachWindow(0, func(sum VecVirtual, place Mem) { VADDPS(place, sum, sum) })
	Label(begun)
}

// eachWindow visits the sums of the windows in which the present pixel has a place, with where they lie in C.
func (w *walk) eachWindow(place int, visit func(sum VecVirtual, at Mem)) {
	c, cRows, row := GP64(), argument("cRows"), GP64()
	MOVQ(w.begun, c)
	SHLQ(U8(6), c) // times panelBytes
	ADDQ(address("c"), c)
	for i, sums := range w.sums {
		MOVLQSX(Mem{Base: cRows, Disp: 4 * i}, row)
		visit(sums[place], Mem{Base: c, Index: row, Scale: 4, Disp: -place * panelBytes})
	}
}
