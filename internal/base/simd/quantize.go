package simd

import "math"

// Int8Group is the number of neighbouring values that an Int8Product multiplies at once.
const Int8Group = 4

// maxInt8Weight bounds a quantized weight. AVX2 adds two products in 16 bits, and 2 · 255 · 64 just fits.
const maxInt8Weight = 64

// Range turns a quantized value q back into Low + Step·q.
type Range struct{ Low, Step float32 }

// Quantize writes each value as the nearest of 256 levels, which span them all and 0. The range is
// not finite if a value is not.
func Quantize(dst []byte, src []float32) Range {
	signed, unsigned := native.largestBits(src)
	high := math.Float32frombits(uint32(signed))
	var low float32
	if int32(unsigned) < 0 {
		low = math.Float32frombits(unsigned)
	}
	span := max(high-low, tiny)
	FloatsToBytes(dst, src, low, math.MaxUint8/span)
	return Range{Low: low, Step: span / math.MaxUint8}
}

// largestBits compares the values' bits as integers, from 0. As signed ones, the largest is the greatest
// value. As unsigned ones it is the least, if that is negative. Either way a NaN wins.
func (portable) largestBits(x []float32) (signed int32, unsigned uint32) {
	for _, v := range x {
		signed = max(signed, int32(math.Float32bits(v)))
		unsigned = max(unsigned, math.Float32bits(v))
	}
	return signed, unsigned
}

// Int8Columns has what an Int8Product needs for each output of a panel, beside the weights.
type Int8Columns struct {
	Scale [PanelWidth]float32 // It turns a quantized weight back into a real one.
	Sum   [PanelWidth]float32 // of those real weights
	Bias  [PanelWidth]float32
}

// QuantizePanel turns a panel of finite weights, [taps, PanelWidth], into [taps/Int8Group, PanelWidth, Int8Group].
// Each output has a scale of its own. It sets the scales and the sums.
func QuantizePanel(dst []int8, columns *Int8Columns, weights []float32) {
	var inverse [PanelWidth]float32
	native.largestMagnitudes(&columns.Scale, weights)
	for j, largest := range columns.Scale {
		columns.Scale[j] = max(largest, tiny) / maxInt8Weight
		inverse[j] = 1 / columns.Scale[j]
	}
	var sums [PanelWidth]int32
	native.roundPanel(dst[:len(weights)], &sums, weights, &inverse)
	for j, sum := range sums {
		columns.Sum[j] = float32(sum) * columns.Scale[j]
	}
}

func (portable) largestMagnitudes(largest *[PanelWidth]float32, panel []float32) {
	clear(largest[:])
	for i, w := range panel {
		largest[i%PanelWidth] = max(largest[i%PanelWidth], w, -w)
	}
}

func (portable) roundPanel(dst []int8, sums *[PanelWidth]int32, panel []float32, scales *[PanelWidth]float32) {
	for i, w := range panel {
		tap, j := i/PanelWidth, i%PanelWidth
		rounded := int8(math.RoundToEven(float64(float32(w * scales[j]))))
		dst[(tap/Int8Group*PanelWidth+j)*Int8Group+tap%Int8Group] = rounded
		sums[j] += int32(rounded)
	}
}
