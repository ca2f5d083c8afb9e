package main

// groupLen is the number of columns, or of flags, that share one entry of the table setBits.
const groupLen = 8

// selector lists the chosen members of a group. NEON has no instruction that gathers a bit from each lane, so
// it gives each lane its own bit, and adds the lanes up.
type selector struct {
	setBits  register
	laneBits vector
}

func newSelector() selector {
	s := selector{setBits: argument("setBits"), laneBits: newVector()}
	op("VMOVQ", "$0x0008000400020001", "$0x0080004000200010", s.laneBits.name())
	return s
}

// choose takes eight lanes of 16 bits, whose low bytes are all ones or all zeros, and overwrites them. It
// returns eight times the index of each lane of ones, and how many those are.
func (s selector) choose(chosen vector) (entries vector, count register) {
	address, count := newRegister(), newRegister()
	bitwise("VAND", s.laneBits, chosen, chosen)
	op("VADDV", chosen.as("H8"), chosen.name())
	op("VMOV", chosen.as("B[0]"), address)
	op("VCNT", chosen.as("B8"), chosen.as("B8"))
	op("VMOV", chosen.as("B[0]"), count)
	op("ADD", address.shifted(4), s.setBits, address)
	return load(address.at(0)).as("H8"), count
}

// nonzeroColumns always reads the rows of a whole tile. A shorter one repeats its last.
func nonzeroColumns() {
	function("nonzeroColumnsAssembly", "(list, setBits *uint16, a *float32, aRows, aCols *int32, rows, groups int) int")
	a, aRows, height := argument("a"), argument("aRows"), argument("rows")
	rows := []register{locate(a, aRows.at(0))}
	for i := 1; i < tileRows; i++ {
		scope(func() {
			next := newRegister()
			op("ADD", 4, aRows, next)
			op("CMP", i, height)
			op("CSEL", "GT", next, aRows, aRows)
		})
		rows = append(rows, locate(a, aRows.at(0)))
	}

	end, aCols, selector := argument("list"), argument("aCols"), newSelector()
	firstEntry, step := zero().as("H8"), newVector().as("H8") // of the current group, and from there to the next
	op("VDUP", integer(8*groupLen), step)
	countDown("group", argument("groups"), 1, func() {
		column, address, union := newRegister(), newRegister(), [2]vector{zero(), zero()}
		op("MOVW", aCols.at(0), column)
		for _, row := range rows {
			op("ADD", column.shifted(2), row, address)
			for half, v := range loadRow(address, len(union)) {
				bitwise("VORR", v, union[half], union[half])
			}
		}
		for _, half := range union {
			op("VCMTST", half, half, half)
		}
		nonzero := newVector().as("H8")
		op("VUZP1", union[1].as("H8"), union[0].as("H8"), nonzero)
		entries, count := selector.choose(nonzero)
		op("VADD", firstEntry, entries, entries)
		store(entries, end.at(0))
		op("ADD", count.shifted(1), end)
		op("VADD", step, firstEntry, firstEntry)
		op("ADD", 4*groupLen, aCols)
	})
	op("SUB", argument("list"), end)
	op("LSR", 1, end)
	op("MOVD", end, result())
	op("RET")
}
