package main

import (
	"fmt"
	"strings"
)

// register is a general-purpose register.
type register int

func (r register) String() string { return fmt.Sprintf("R%d", int(r)) }

// at returns the address that lies so many bytes after the one in r.
func (r register) at(bytes int) string { return fmt.Sprintf("%d(%v)", bytes, r) }

// shifted returns the operand r << bits.
func (r register) shifted(bits int) string { return fmt.Sprintf("%v<<%d", r, bits) }

// vector is a NEON register with an arrangement, which says how an instruction divides it into lanes.
type vector struct {
	number      int
	arrangement string // such as S4 for four lanes of 32 bits, B16 for sixteen bytes, or S[0] for one lane
}

func (v vector) String() string { return v.name() + "." + v.arrangement }

// as returns the same register with another arrangement.
func (v vector) as(arrangement string) vector {
	return vector{number: v.number, arrangement: arrangement}
}

// name returns the register without an arrangement.
func (v vector) name() string { return fmt.Sprintf("V%d", v.number) }

// scalar returns the name by which loads, stores and scalar arithmetic know the register.
func (v vector) scalar() string { return fmt.Sprintf("F%d", v.number) }

// list returns the operand for some consecutive vectors.
func list(vectors ...vector) string {
	var names []string
	for _, v := range vectors {
		names = append(names, v.String())
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// usableRegisters leaves out those that are reserved: R18 for the operating system, R27 for the assembler,
// R28 for the goroutine, R29 for the frame pointer and R30 for the return address.
var usableRegisters = [...]register{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25, 26}

const usableVectors = 32

// inUse counts the registers that the current function holds. They are taken and freed like a stack.
var inUse struct{ registers, vectors int }

func newRegister() register {
	if inUse.registers == len(usableRegisters) {
		panic("the function needs too many general-purpose registers")
	}
	inUse.registers++
	return usableRegisters[inUse.registers-1]
}

// newVector returns a vector of four float32 values.
func newVector() vector { return newVectors(1)[0] }

// newVectors returns n consecutive vectors.
func newVectors(n int) []vector {
	if inUse.vectors+n > usableVectors {
		panic("the function needs too many vector registers")
	}
	vectors := make([]vector, n)
	for i := range vectors {
		vectors[i] = vector{number: inUse.vectors + i, arrangement: "S4"}
	}
	inUse.vectors += n
	return vectors
}

// scope frees the registers that body takes.
func scope(body func()) {
	before := inUse
	body()
	inUse = before
}
