package simd

// MaxDepth is the most columns that a Product has.
const MaxDepth = 576

// groupLen is the number of columns, or of flags, that the assembly looks at together.
const groupLen = 8

// listLen is the room for one tile's list: how many columns it leaves out, and then the index of each
// other one, times eight. The assembly writes a group at a time.
const listLen = 1 + MaxDepth + groupLen

// NonzeroColumns lists, for each tile of a Product's rows, the columns of A that are not zero in all of
// them. After a ReLU many are all zero, since rows that are near each other look alike. Its zero value
// lists every column.
type NonzeroColumns struct {
	lists    []uint16
	tileRows int
	skipped  int // over all tiles
}

// NonzeroScratchLen returns the scratch that FindNonzeroColumns needs for so many rows, on any CPU.
func NonzeroScratchLen(rows int) int { return (rows + minTileRows - 1) / minTileRows * listLen }

// FindNonzeroColumns sets Nonzero from A and its tables, and uses scratch for it. ACols must be made of
// groups of eight consecutive offsets. It reports whether that has saved more than it cost. If Panels changes
// afterwards, and the tiles with it, every column is multiplied.
func (p *Product) FindNonzeroColumns(scratch []uint16) bool {
	return native.findNonzeroColumns(p, scratch)
}

// The portable product multiplies every column.
func (portable) findNonzeroColumns(*Product, []uint16) bool { return false }

// firstList returns the first tile's list, the bytes from there to the next, and how many columns all leave out.
func (c NonzeroColumns) firstList(tiles, tileRows int) (list *uint16, stride, skipped int) {
	if c.tileRows != tileRows {
		return &everyColumn[0], 0, 0
	}
	return &c.lists[:tiles*listLen][0], 2 * listLen, c.skipped
}

var everyColumn = func() (list [1 + MaxDepth]uint16) {
	for k := range uint16(MaxDepth) {
		list[1+k] = 8 * k
	}
	return list
}()

// setBits has, for each mask of a group, the entries of the columns whose bits are set.
var setBits = func() (table [1 << groupLen][groupLen]uint16) {
	for mask := range table {
		entries := table[mask][:0]
		for k := range groupLen {
			if mask>>k&1 == 1 {
				entries = append(entries, everyColumn[1+k])
			}
		}
	}
	return table
}()
