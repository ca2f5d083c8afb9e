package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

var (
	output bytes.Buffer
	// signature is that of the current function. avo lays it out for amd64, whose sizes are those of arm64.
	signature *gotypes.Signature
)

// function begins a function, in which every register is free.
func function(name, parameters string) {
	var err error
	signature, err = gotypes.ParseSignature("func" + parameters)
	if err != nil {
		panic(err)
	}
	inUse.registers, inUse.vectors = 0, 0
	fmt.Fprintf(&output, "\n// func %s%s\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", name, parameters, name, signature.Bytes())
}

// parameter returns where an argument of the current function lies.
func parameter(name string) string { return addressOf(signature.Params().Lookup(name)) }

// result returns where the current function's result goes.
func result() string { return addressOf(signature.Results().At(0)) }

func addressOf(c gotypes.Component) string {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr.Asm()
}

func label(name string) { fmt.Fprintf(&output, "\n%s:\n", name) }

// op emits one instruction. An operand that is an int is a constant, and one that is a string stands as it is.
func op(mnemonic string, operands ...any) {
	var texts []string
	for _, operand := range operands {
		if n, isConstant := operand.(int); isConstant {
			operand = fmt.Sprint("$", n)
		}
		texts = append(texts, fmt.Sprint(operand))
	}
	instruction := strings.TrimSpace(mnemonic + " " + strings.Join(texts, ", "))
	if word, ok := encode(mnemonic, operands); ok {
		instruction = fmt.Sprintf("WORD $0x%08x // %s", word, instruction)
	}
	fmt.Fprintf(&output, "\t%s\n", instruction)
}
