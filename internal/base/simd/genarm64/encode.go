package main

import "strings"

// opcodes has the instructions that Go's assembler lacks, by their mnemonic and the arrangements of their
// operands. The fields for the registers are zero.
var opcodes = map[string]uint32{
	"VFMLA S[0] S4 S4": 0x4f801000,
	"VFADD S4 S4 S4":   0x4e20d400,
	"VFADD D2 D2 D2":   0x4e60d400,
	"VFSUB S4 S4 S4":   0x4ea0d400,
	"VFMUL S4 S4 S4":   0x6e20dc00,
	"VFDIV S4 S4 S4":   0x6e20fc00,
	"VFSQRT S4 S4":     0x6ea1f800,

	"VFMAX S4 S4 S4":   0x4e20f400, // a NaN survives
	"VFMIN S4 S4 S4":   0x4ea0f400, // a NaN survives
	"VFMINNM S4 S4 S4": 0x4ea0c400, // a NaN gives way to a number

	// A comparison sets every bit of the lanes in which it holds. None holds for a NaN.
	"VFCMEQ S4 S4 S4": 0x4e20e400,
	"VFCMGT S4 S4 S4": 0x6ea0e400, // second > first
	"VFACGT S4 S4 S4": 0x6ea0ec00, // |second| > |first|

	"VBIC B16 B16 B16": 0x4e601c00, // second &^ first
	"VORN B16 B16 B16": 0x4ee01c00, // second | ^first

	"VFRINTN S4 S4": 0x4e218800, // to the nearest whole number
	"VFCVTZS S4 S4": 0x4ea1b800, // float32 to int32
	"VUCVTF S4 S4":  0x6e21d800, // uint32 to float32
	"VFCVTL S2 D2":  0x0e617800, // the lower two float32 values to float64
	"VFCVTL2 S4 D2": 0x4e617800, // the upper two
}

// registerFields are the lowest bits of Arm's fields Rd, Rn and Rm: the operands, from the last to the first.
var registerFields = [...]int{0, 5, 16}

// encode returns the machine code of an instruction, if that is one of opcodes.
func encode(mnemonic string, operands []any) (word uint32, ok bool) {
	form := []string{mnemonic}
	for i, operand := range operands {
		v, isVector := operand.(vector)
		if !isVector {
			return 0, false
		}
		form = append(form, v.arrangement)
		word |= uint32(v.number) << registerFields[len(operands)-1-i]
	}
	opcode, ok := opcodes[strings.Join(form, " ")]
	return opcode | word, ok
}
