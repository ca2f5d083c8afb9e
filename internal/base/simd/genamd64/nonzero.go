package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// nonzeroColumns has a loop for each height of a whole tile. A shorter tile repeats its last row.
func nonzeroColumns() {
	TEXT("nonzeroColumnsAssembly", NOSPLIT, "func(list, setBits *uint16, a *float32, aRows, aCols *int32, rows, groups int) int")
	entry, step, one := XMM(), XMM(), GP32()
	VPXOR(entry, entry, entry)
	MOVL(U32(8*8), one)
	VMOVD(one, step)
	VPBROADCASTW(step, step)

	a, aRows, last := argument("a"), argument("aRows"), argument("rows")
	DECQ(last)
	rows := make([]Register, avx512.tileRows)
	for i := range rows {
		rows[i] = GP64()
		MOVQ(U32(i), rows[i])
		CMPQ(rows[i], last)
		CMOVQGT(last, rows[i])
		MOVLQSX(Mem{Base: aRows, Index: rows[i], Scale: 4}, rows[i])
		LEAQ(Mem{Base: a, Index: rows[i], Scale: 4}, rows[i])
	}

	list, setBits, cols, zeros := argument("list"), argument("setBits"), argument("aCols"), zero()
	search := func(label string, rows []Register) {
		countDown(label, argument("groups"), 1, func() {
			n, union, entries := GP64(), YMM(), XMM()
			MOVLQSX(Mem{Base: cols}, n)
			VMOVDQU(Mem{Base: rows[0], Index: n, Scale: 4}, union)
			for _, row := range rows[1:] {
				VPOR(Mem{Base: row, Index: n, Scale: 4}, union, union)
			}
			VPCMPEQD(zeros, union, union)
			VMOVMSKPS(union, n.As32())
			XORQ(U32(255), n)
			ADDQ(n, n)
			VPADDW(Mem{Base: setBits, Index: n, Scale: 8}, entry, entries)
			VMOVDQU(entries, Mem{Base: list})
			POPCNTQ(n, n)
			LEAQ(Mem{Base: list, Index: n, Scale: 2}, list)
			VPADDW(step, entry, entry)
			ADDQ(U8(4*8), cols)
		})
	}
	CMPQ(address("rows"), U8(avx2.tileRows))
	JG(LabelRef("tall"))
	search("short", rows[:avx2.tileRows])
	JMP(LabelRef("found"))
	Label("tall")
	search("group", rows)
	Label("found")
	SUBQ(address("list"), list)
	SHRQ(U8(1), list)
	Store(list, ReturnIndex(0))
	ret()
}
