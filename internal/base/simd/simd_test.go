package simd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/testkit"
)

const guard = 19 // values on either side of an output, which must stay as they are

// compareWithPortable runs a kernel and its portable version on copies of one guarded output, and compares all of them.
func compareWithPortable(t *testing.T, what string, output []float32, tolerance float64, kernel, reference func(output []float32)) {
	t.Helper()
	if Name() == "go" {
		t.Skip("this CPU runs the portable kernels themselves")
	}
	fence := slices.Repeat([]float32{12345}, guard)
	got, want := slices.Concat(fence, output, fence), slices.Concat(fence, output, fence)
	kernel(got[guard:][:len(output):len(output)])
	reference(want[guard:][:len(output):len(output)])
	testkit.Close(t, what, got, want, tolerance)
}

// ascending returns n offsets that rise by at least step.
func ascending(random *rand.Rand, n int, step int32) (offsets []int32, end int) {
	for next := random.Int32N(3); len(offsets) < n; next += step + random.Int32N(5) {
		offsets = append(offsets, next)
	}
	return offsets, int(offsets[n-1])
}

func randomProduct(random *rand.Rand, rows, depth int) Product {
	var p Product
	var lastRow, lastCol, lastC int
	p.ARows, lastRow = ascending(random, rows, 0)
	p.ACols, lastCol = ascending(random, depth, 1)
	p.CRows, lastC = ascending(random, rows, PanelWidth)
	if p.PairedRows = rows%2 == 0 && random.IntN(2) == 0; p.PairedRows {
		for i, row := range p.ARows {
			p.ARows[i] = row + int32(i)
			if i%2 == 1 {
				p.ARows[i] = p.ARows[i-1] + 1
			}
		}
		lastRow = int(p.ARows[rows-1])
	}
	p.Panels = 1 << random.IntN(3)
	p.BStride, p.CStride = random.IntN(2*depth*PanelWidth), lastC+PanelWidth+random.IntN(9)
	p.A = testkit.Normal(random, lastRow+lastCol+1)
	p.B = testkit.Normal(random, (p.Panels-1)*p.BStride+depth*PanelWidth)
	p.C = testkit.Normal(random, (p.Panels-1)*p.CStride+lastC+PanelWidth)
	p.Prefetch = [2][]float32{p.A[:random.IntN(len(p.A))], p.B[:random.IntN(3)]}
	p.ReLU = random.IntN(2) == 0
	p.Accumulate = random.IntN(2) == 0
	if random.IntN(2) == 0 {
		p.Bias = testkit.Normal(random, p.Panels*PanelWidth)
	}
	return p
}

func TestProductMatchesPortableOnOddShapes(t *testing.T) {
	random := rng.New(1)
	for rows := 1; rows <= 40; rows++ {
		for _, depth := range []int{1, 2, 3, 4, 5, 7, 8, 9, 31, 67} {
			p := randomProduct(random, rows, depth)
			compareWithPortable(t, fmt.Sprint(rows, "x", depth), p.C, 1e-5,
				func(c []float32) { p.C = c; p.Run() },
				func(c []float32) { p.C = c; portable{}.product(&p) })
		}
	}
}

func TestProductOfARowDoesNotDependOnTheOtherRows(t *testing.T) {
	p := randomProduct(rng.New(2), 17, 101)
	single := p
	single.C = slices.Clone(p.C)
	p.Run()
	for i := range p.ARows {
		single.ARows, single.CRows = p.ARows[i:i+1], p.CRows[i:i+1]
		single.Run()
	}
	testkit.Close(t, "C", single.C, p.C, 0)
}

func TestReLUDoesNotHideANaN(t *testing.T) {
	p := randomProduct(rng.New(3), 1, 1)
	p.ReLU, p.B[0] = true, float32(math.NaN())
	p.Run()
	if !math.IsNaN(float64(p.C[p.CRows[0]])) {
		t.Errorf("got %v", p.C[p.CRows[0]])
	}
}

func panics(f func()) (did bool) {
	defer func() { did = recover() != nil }()
	f()
	return false
}

func TestProductRefusesOperandsThatAreTooShort(t *testing.T) {
	for name, shorten := range map[string]func(*Product){
		"A": func(p *Product) { p.A = p.A[1:] },
		"B": func(p *Product) { p.B = p.B[1:] },
		"C": func(p *Product) { p.C = p.C[1:] },
	} {
		t.Run(name, func(t *testing.T) {
			for random, i := rng.New(4), 0; i < 8; i++ {
				p := randomProduct(random, 7, 9)
				shorten(&p)
				if !panics(p.Run) {
					t.Errorf("it ran past the end of %d panels", p.Panels)
				}
			}
		})
	}
}

func TestPackAndTransposeMatchPortable(t *testing.T) {
	random := rng.New(5)
	for _, rows := range []int{1, 2, 7, 33} {
		offsets, last := ascending(random, rows, PanelWidth)
		src, flags := testkit.Normal(random, last+PanelWidth), make([]int8, rows)
		for i := range flags {
			flags[i] = -int8(random.IntN(2))
		}
		flags[0] = -int8(rows % 2)
		compareWithPortable(t, "sums and panel", testkit.Normal(random, (1+rows)*PanelWidth), 0,
			func(out []float32) { Pack(out[PanelWidth:], src, offsets, flags, (*[PanelWidth]float32)(out)) },
			func(out []float32) {
				portable{}.pack(out[PanelWidth:], src, offsets, flags, (*[PanelWidth]float32)(out))
			})
	}
	type block = [PanelWidth * PanelWidth]float32
	src := (*block)(testkit.Normal(random, PanelWidth*PanelWidth))
	compareWithPortable(t, "block", make([]float32, PanelWidth*PanelWidth), 0,
		func(out []float32) { Transpose((*block)(out), src) },
		func(out []float32) { portable{}.transpose((*block)(out), src) })
}

func TestFindRepeatsFindsEveryDifferenceUnderAProbeAndNoOther(t *testing.T) {
	windows, probes := []int32{0, 40, 80, 120, 160}, []int32{1, 1, 3, 3, 3, 3, 3, 20}
	for changed := range 40 {
		a := make([]float32, 200)
		a[40+changed] = float32(math.Copysign(0, -1))
		want := []int8{-1, -1, -1}
		if 1 <= changed && changed < 3+Probe || 20 <= changed && changed < 20+Probe {
			want = []int8{0, 0, -1}
		}
		for _, repeats := range []func([]int8, []float32, []int32, []int32){FindRepeats, portable{}.findRepeats} {
			got := []int8{-1, -1, -1, 0, 7}
			repeats(got[:4], a, windows, probes)
			if !slices.Equal(got, append(want, 0, 7)) {
				t.Errorf("a change at %d gives %v, want %v", changed, got, want)
			}
		}
	}
}

func TestDistinctKeepsWhatDoesNotRepeat(t *testing.T) {
	random := rng.New(10)
	for n := 1; n < 200; n++ {
		table, _ := ascending(random, n, 1)
		flags, want := make([]int8, n), []int32{}
		for i := range flags {
			flags[i] = -int8(random.IntN(2))
			if flags[i] == 0 {
				want = append(want, table[i])
			}
		}
		dst := make([]int32, n+1)
		if got := Distinct(dst[:n:n], table, flags); !slices.Equal(got, want) || dst[n] != 0 {
			t.Fatalf("got %v and then %d, want %v", got, dst[n], want)
		}
	}
}

func TestCopyRepeatsMatchesPortable(t *testing.T) {
	random := rng.New(10)
	for panels := 1; panels <= 3; panels++ {
		offsets, last := ascending(random, 20, int32(panels*PanelWidth))
		flags := make([]int8, len(offsets))
		for i := range flags[1:] {
			flags[1+i] = -int8(random.IntN(2))
		}
		compareWithPortable(t, "y", testkit.Normal(random, last+panels*PanelWidth), 0,
			func(y []float32) { CopyRepeats(y, offsets, flags, panels) },
			func(y []float32) { portable{}.copyRepeats(y, offsets, flags, panels) })
	}
}

func TestElementwiseKernelsMatchPortable(t *testing.T) {
	random := rng.New(6)
	for _, n := range []int{0, 1, 15, 16, 17, 31, 48, 101} {
		x, y, pixels := testkit.Normal(random, n), testkit.Normal(random, n), make([]byte, n)
		for i := range y {
			y[i], pixels[i] = max(y[i], 0), byte(random.Uint32())
		}
		compareWithPortable(t, "bytes to floats", x, 0, func(out []float32) { BytesToFloats(out, pixels, 0.3) }, func(out []float32) { portable{}.bytesToFloats(out, pixels, 0.3) })
		compareWithPortable(t, "relu backward", x, 0, func(out []float32) { ReLUBackward(out, y) }, func(out []float32) { portable{}.reluBackward(out, y) })
		compareWithPortable(t, "add relu backward", y, 0, func(out []float32) { AddReLUBackward(out, x, y) }, func(out []float32) { portable{}.addReLUBackward(out, x, y) })
		for _, add := range []bool{false, true} {
			s, grad := Derivative{Negative: 0.5, Square: -0.25}, testkit.Normal(random, n)
			compareWithPortable(t, "derivative", y, 1e-6, func(out []float32) { s.Apply(out, grad, x, add) }, func(out []float32) { portable{}.derivative(s, out, grad, x, add) })
		}
		compareWithPortable(t, "relu", x, 0, func(out []float32) { ReLU(out, x) }, func(out []float32) { portable{}.relu(out, x) })
		compareWithPortable(t, "elu", x, 3e-7, func(out []float32) { ELU(out, x) }, func(out []float32) { portable{}.elu(out, x) })
		compareWithPortable(t, "logistic", x, 3e-7, func(out []float32) { native.logistic(out, x, 3, 0.5, 1) }, func(out []float32) { portable{}.logistic(out, x, 3, 0.5, 1) })
		testkit.Close(t, "squares", []float64{SumSquares(x)}, []float64{portable{}.sumSquares(x)}, 1e-14)

		d := OptimizerStep{Decay1: 0.9, Gain1: 0.1, Decay2: 0.99, Gain2: 0.01, Rate: 0.1, InnerEpsilon: 0.02, Epsilon: 1e-3}
		compareWithPortable(t, "weights and moments", slices.Concat(testkit.Normal(random, 2*n), y), 1e-5,
			func(s []float32) { d.Apply(s[:n], x, s[n:2*n], s[2*n:]) },
			func(s []float32) { portable{}.optimizerStep(d, s[:n], x, s[n:2*n], s[2*n:]) })
	}
}

func TestMomentsOfADeadUnitReachZero(t *testing.T) {
	const n = PanelWidth + 1
	w, g, m, v := make([]float32, n), make([]float32, n), slices.Repeat([]float32{-1}, n), slices.Repeat([]float32{1}, n)
	for range 2000 {
		OptimizerStep{Decay1: 0.9, Decay2: 0.9, Epsilon: 1}.Apply(w, g, m, v)
	}
	testkit.Close(t, "moments", slices.Concat(m, v), make([]float32, 2*n), 0)
}

func TestActivationsMatchTheStandardLibrary(t *testing.T) {
	inf := float32(math.Inf(1))
	x := append([]float32{0, 1e-30, -1e-30, 39, -41, 90, -90, 3e38, -3e38, -inf}, testkit.Normal(rng.New(7), 2000)...)
	for i := range 1000 {
		x[len(x)-1-i] *= 8
	}
	for name, c := range map[string]struct {
		kernel func(dst, src []float32)
		exact  func(float64) float64
	}{
		"relu":    {ReLU, func(v float64) float64 { return max(v, 0) }},
		"tanh":    {Tanh, math.Tanh},
		"sigmoid": {Sigmoid, func(v float64) float64 { return 1 / (1 + math.Exp(-v)) }},
		"elu":     {ELU, func(v float64) float64 { return max(v, 0) + math.Expm1(min(v, 0)) }},
	} {
		got, want := make([]float32, len(x)), make([]float64, len(x))
		for i, v := range x {
			want[i] = c.exact(float64(v))
		}
		c.kernel(got, x)
		testkit.Close(t, name, got, want, 3e-7)
		if float64(got[0]) != want[0] {
			t.Errorf("%s(0) is %v, which would fill the padding", name, got[0])
		}
		nans := slices.Repeat([]float32{float32(math.NaN()), -float32(math.NaN())}, PanelWidth/2+1)
		c.kernel(nans, nans)
		if slices.ContainsFunc(nans, func(v float32) bool { return !math.IsNaN(float64(v)) }) {
			t.Errorf("%s hides a NaN: %v", name, nans)
		}
	}
}

func TestMaxPoolMatchesPortableThroughTies(t *testing.T) {
	random := rng.New(8)
	windows, last := ascending(random, 5*MaxPoolWindow, 0)
	offsets, end := ascending(random, 5, PanelWidth)
	src := make([]float32, last+PanelWidth)
	for i := range src {
		src[i] = float32(random.IntN(4) - 5)
	}
	got, want := make([]int32, end+PanelWidth), make([]int32, end+PanelWidth)
	compareWithPortable(t, "largest", make([]float32, end+PanelWidth), 0,
		func(out []float32) { MaxPool(out, got, src, windows, offsets) },
		func(out []float32) { portable{}.maxPool(out, want, src, windows, offsets) })
	if !slices.Equal(got, want) {
		t.Errorf("the offsets are %v, want %v", got, want)
	}
}
