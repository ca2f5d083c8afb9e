package main

import (
	"encoding/binary"
	"os"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/impala/impala/internal/testkit"
)

func TestEachEncodedWordIsTheInstructionInItsComment(t *testing.T) {
	assembly, err := os.ReadFile("../kernels_arm64.s")
	testkit.Must(t, err)
	registerNumbers := regexp.MustCompile(`,? V\d+\.`)
	used := map[string]bool{}
	for _, match := range regexp.MustCompile(`WORD \$(\w+) // (.*)`).FindAllStringSubmatch(string(assembly), -1) {
		hex, comment := match[1], match[2]
		word, err := strconv.ParseUint(hex, 0, 32)
		testkit.Must(t, err)
		instruction, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, uint32(word)))
		testkit.Must(t, err)
		// The disassembler leaves the V off some mnemonics.
		if got := arm64asm.GoSyntax(instruction, 0, nil, nil); got != comment && "V"+got != comment {
			t.Errorf("%s is %s, and not %s", hex, got, comment)
		}
		used[registerNumbers.ReplaceAllString(comment, " ")] = true
	}
	for form := range opcodes {
		if !used[form] {
			t.Errorf("no kernel uses %s", form)
		}
	}
}
