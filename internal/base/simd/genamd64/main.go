// Command genamd64 writes the AVX2+FMA and AVX-512 kernels. The portable kernels in the parent package define them.
package main

//go:generate go run . -out ../kernels_amd64.s

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	vectorBytes = 32
	panelBytes  = 2 * vectorBytes // A panel's row is two vectors.
)

func main() {
	product(avx2)
	product(avx512)
	product(pairAVX512)
	product(quadAVX512)
	product(pairedRowsAVX512)
	product(pairedRowsPairAVX512)
	lineProduct()
	nonzeroColumns()
	pack()
	findRepeats()
	distinct()
	copyRepeats()
	transpose()
	peak(avx2)
	peak(avx512)
	bytesToFloats()
	relu()
	reluBackward()
	addReLUBackward()
	derivative()
	logistic(avx2)
	logistic(avx512)
	elu()
	multiply()
	lstmCell()
	lstmGradient()
	maxPool()
	sumSquares()
	optimizerStep()
	filterBytes()
	addScaled()
	floatsToBytes()
	largestBits()
	largestMagnitudes()
	roundPanel()
	int8Product(int8AVX2)
	int8Product(vnni)
	int8Product(pairVNNI)
	int8Product(quadVNNI)
	Generate()
}

// argument loads an integer or pointer argument into a new register.
func argument(name string) Register { return Load(Param(name), GP64()) }

// address returns where an argument lies.
func address(name string) Mem {
	basic, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// broadcast fills a new vector with a float32 argument.
func broadcast(name string) VecVirtual { return avx2.broadcast(name) }

func (w tileShape) broadcast(name string) VecVirtual {
	v := w.vector()
	VBROADCASTSS(address(name), v)
	return v
}

func zero() VecVirtual {
	v := YMM()
	VXORPS(v, v, v)
	return v
}

// countDown repeats body, at least once, until taking step from counter leaves nothing.
func countDown(label string, counter Register, step int, body func()) {
	Label(label)
	body()
	SUBQ(U8(step), counter)
	JG(LabelRef(label))
}

func ret() {
	VZEROUPPER()
	RET()
}
