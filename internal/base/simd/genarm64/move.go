package main

// pack has no branch to mispredict. A flag of −1 takes back the step to the panel's next row, and as a mask it
// keeps the last row's sum.
func pack() {
	const panelShift = 6 // multiplies by panelBytes
	function("packAssembly", "(panel, src, sums *float32, rows *int32, flags *int8, n int)")
	next, src, sums, rows, flags := argument("panel"), argument("src"), argument("sums"), argument("rows"), argument("flags")
	totals, last := loadRow(sums, panelVectors), []vector{zero(), zero(), zero(), zero()}
	// The first row goes to the panel's start whatever its flag is, and adds to zeros.
	flag := newRegister()
	op("MOVB", flags.at(0), flag)
	op("SUB", flag.shifted(panelShift), next)
	countDown("row", argument("n"), 1, func() {
		keep := newVector()
		op("MOVB", flags.at(0), flag)
		op("VDUP", flag, keep)
		for j, v := range loadRow(locate(src, rows.at(0)), panelVectors) {
			bitwise("VAND", keep, last[j], last[j])
			op("VFADD", v, last[j], last[j])
			op("VFADD", v, totals[j], totals[j])
		}
		op("ADD", flag.shifted(panelShift), next)
		storeRow(last, next)
		op("ADD", panelBytes, next)
		op("ADD", 4, rows)
		op("ADD", 1, flags)
	})
	storeRow(totals, sums)
	op("RET")
}

// transpose moves four rows by four columns at a time. It interleaves single values, and then pairs.
func transpose() {
	function("transposeAssembly", "(dst, src *float32)")
	dst, src := argument("dst"), argument("src")
	countDown("rows", integer(panelWidth), lanes, func() {
		for col := 0; col < panelWidth; col += lanes {
			scope(func() {
				var in [lanes]vector
				for i := range in {
					in[i] = load(src.at(i*panelBytes + 4*col))
				}
				for half, zip := range []string{"VZIP1", "VZIP2"} {
					upper, lower, even, odd := newVector(), newVector(), newVector(), newVector()
					op(zip, in[1], in[0], upper)
					op(zip, in[3], in[2], lower)
					op("VZIP1", lower.as("D2"), upper.as("D2"), even.as("D2"))
					op("VZIP2", lower.as("D2"), upper.as("D2"), odd.as("D2"))
					store(even, dst.at((col+2*half)*panelBytes))
					store(odd, dst.at((col+2*half+1)*panelBytes))
				}
			})
		}
		op("ADD", lanes*panelBytes, src)
		op("ADD", vectorBytes, dst)
	})
	op("RET")
}
