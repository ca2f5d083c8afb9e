package main

// findRepeats stops at the first group of probes in which a window differs.
func findRepeats() {
	const probeVectors, probeGroup = 2, 4
	function("findRepeatsAssembly", "(flags *int8, a *float32, windows, probes *int32, n, count int)")
	flags, a, windows := argument("flags"), argument("a"), argument("windows")
	countDown("window", argument("n"), 1, func() {
		flag := newRegister()
		op("MOVB", flags.at(0), flag)
		op("CBZ", flag, "next")
		before, window, probes := locate(a, windows.at(0)), locate(a, windows.at(4)), argument("probes")
		countDown("group", argument("count"), probeGroup, func() {
			difference := zero()
			for k := range probeGroup {
				scope(func() {
					earlier := loadRow(locate(before, probes.at(4*k)), probeVectors)
					for j, v := range loadRow(locate(window, probes.at(4*k)), probeVectors) {
						bitwise("VEOR", earlier[j], v, v)
						bitwise("VORR", v, difference, difference)
					}
				})
			}
			low, high := newRegister(), newRegister()
			op("VMOV", difference.as("D[0]"), low)
			op("VMOV", difference.as("D[1]"), high)
			op("ORR", high, low)
			op("CBNZ", low, "differs")
			op("ADD", 4*probeGroup, probes)
		})
		op("B", "next")
		label("differs")
		op("MOVB", "ZR", flags.at(0))
		label("next")
		op("ADD", 4, windows)
		op("ADD", 1, flags)
	})
	op("RET")
}

// distinct moves the chosen entries of a group to its front, with a look-up of each of their bytes.
func distinct() {
	function("distinctAssembly", "(dst, table *int32, flags *int8, setBits *uint16, groups int) int")
	end, table, flags, selector := argument("dst"), argument("table"), argument("flags"), newSelector()
	zeros, byteInLane := zero(), newVector()
	op("VMOVQ", "$0x0302010003020100", "$0x0302010003020100", byteInLane.name())
	countDown("group", argument("groups"), 1, func() {
		chosen := newVector()
		op("FMOVD", flags.at(0), chosen.scalar())
		op("VCMEQ", zeros.as("B8"), chosen.as("B8"), chosen.as("B8"))
		op("VUXTL", chosen.as("B8"), chosen.as("H8"))
		entries, count := selector.choose(chosen)
		op("VUSHR", 1, entries, entries) // They are now offsets in bytes.

		group, picks := loadRow(table, 2), newVectors(2)
		op("VUXTL", entries.as("H4"), picks[0])
		op("VUXTL2", entries, picks[1])
		for _, pick := range picks {
			op("VSLI", 8, pick, pick) // These two copy each offset to all the bytes of its lane.
			op("VSLI", 16, pick, pick)
			op("VADD", byteInLane, pick, pick)
			op("VTBL", pick.as("B16"), list(group[0].as("B16"), group[1].as("B16")), pick.as("B16"))
		}
		storeRow(picks, end)
		op("ADD", count.shifted(2), end)
		op("ADD", 4*groupLen, table)
		op("ADD", groupLen, flags)
	})
	op("SUB", argument("dst"), end)
	op("LSR", 2, end)
	op("MOVD", end, result())
	op("RET")
}

// copyRepeats has no branch to mispredict: it stores every output, from the last that does not repeat.
func copyRepeats() {
	function("copyRepeatsAssembly", "(y *float32, offsets *int32, flags *int8, n int)")
	y, offsets, flags := argument("y"), argument("offsets"), argument("flags")
	source := locate(y, offsets.at(0))
	countDown("place", argument("n"), 1, func() {
		place, flag := locate(y, offsets.at(0)), newRegister()
		op("MOVB", flags.at(0), flag)
		op("CMP", 0, flag)
		op("CSEL", "EQ", place, source, source)
		storeRow(loadRow(source, panelVectors), place)
		op("ADD", 4, offsets)
		op("ADD", 1, flags)
	})
	op("RET")
}
