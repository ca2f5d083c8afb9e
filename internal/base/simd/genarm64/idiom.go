package main

import "math"

// argument loads an integer or pointer argument into a new register.
func argument(name string) register {
	r := newRegister()
	op("MOVD", parameter(name), r)
	return r
}

// integer puts a value into a new register.
func integer(value int) register {
	r := newRegister()
	op("MOVD", value, r)
	return r
}

// broadcast fills a new vector with an argument of 32 bits.
func broadcast(name string) vector {
	v := newVector()
	op("FMOVS", parameter(name), v.scalar())
	op("VDUP", v.as("S[0]"), v)
	return v
}

// constant fills a new vector with a value.
func constant(value float32) vector {
	v := newVector()
	scope(func() { op("VDUP", integer(int(math.Float32bits(value))), v) })
	return v
}

func zero() vector {
	v := newVector()
	op("VMOVI", 0, v.as("B16"))
	return v
}

// load reads a new vector from memory.
func load(address string) vector {
	v := newVector()
	op("FMOVQ", address, v.scalar())
	return v
}

func store(v vector, address string) { op("FMOVQ", v.scalar(), address) }

// loadRow reads n new consecutive vectors from memory.
func loadRow(from register, n int) []vector {
	row := newVectors(n)
	op("VLD1", from.at(0), list(row...))
	return row
}

func storeRow(row []vector, to register) { op("VST1", list(row...), to.at(0)) }

// locate returns a new register with the address of array[offset], for an offset that it reads from a table of int32.
func locate(array register, entry string) register {
	address := newRegister()
	op("MOVW", entry, address)
	op("ADD", address.shifted(2), array, address)
	return address
}

// bitwise emits an instruction that ignores lanes, and that the assembler therefore takes only for bytes.
func bitwise(mnemonic string, vectors ...vector) {
	var operands []any
	for _, v := range vectors {
		operands = append(operands, v.as("B16"))
	}
	op(mnemonic, operands...)
}

// duplicate copies v to a new vector.
func duplicate(v vector) vector {
	copied := newVector()
	bitwise("VMOV", v, copied)
	return copied
}

// countDown repeats body, at least once, until taking step from counter leaves nothing.
func countDown(name string, counter register, step int, body func()) {
	label(name)
	scope(body)
	op("SUBS", step, counter)
	op("BGT", name)
}
