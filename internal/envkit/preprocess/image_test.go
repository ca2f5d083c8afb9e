package preprocess

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/impala/impala/envs"
	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/base/rng"
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/testkit"
)

// picture is an image with what is done to it, and how far OpenCV's result may be from ours.
type picture struct {
	dtype     envs.DType
	shape     []int
	grey      bool
	resize    []int
	tolerance float64
}

func (p picture) String() string { return fmt.Sprint(p.dtype, p.shape, p.grey, p.resize) }

// prepare returns the conversion, with a frame for it to read and one for it to write.
func (p picture) prepare(t testing.TB) (convert conversion, dst, src []byte) {
	o, f := Options{Grey: p.grey, Resize: p.resize}, envs.Field{Name: "eye", DType: p.dtype, Shape: p.shape}
	spec, err := o.apply(envs.Spec{Observation: []envs.Field{f}, Action: envs.Discrete(2)})
	testkit.Must(t, err)
	return o.conversion(testkit.Arena(t), f), make([]byte, frameBytes(spec.Observation[0])), make([]byte, frameBytes(f))
}

func distance[T simd.Pixel](a, b []byte) (worst float64) {
	for i, x := range arena.View[T](a) {
		worst = max(worst, math.Abs(float64(x)-float64(arena.View[T](b)[i])))
	}
	return worst
}

func TestImagesAreAsDocumentedToTheBitAndAgreeWithOpenCV(t *testing.T) {
	pictures := []picture{
		{envs.Uint8, []int{210, 160, 3}, true, []int{84, 84}, 0},
		{envs.Uint8, []int{250, 160}, false, []int{84, 84}, 0},
		{envs.Uint8, []int{480, 640, 3}, false, []int{120, 160}, 0},
		{envs.Uint8, []int{480, 640, 3}, false, []int{84, 84}, 0},
		{envs.Uint8, []int{96, 96, 7}, false, []int{40, 50}, 0},
		{envs.Uint8, []int{64, 64, 3}, false, []int{32, 32}, 1},
		{envs.Uint8, []int{60, 60, 1}, false, []int{10, 10}, 1},
		{envs.Uint8, []int{64, 64}, false, []int{4, 4}, 0},
		{envs.Uint8, []int{64, 64}, false, []int{2, 2}, 0},
		{envs.Uint8, []int{7, 7, 3}, false, []int{56, 56}, 0},
		{envs.Uint8, []int{10, 13, 3}, false, []int{36, 45}, 1},
		{envs.Uint8, []int{8, 8}, false, []int{8, 8}, 0},
		{envs.Uint8, []int{300, 300, 3}, true, nil, 0},
		{envs.Uint16, []int{50, 40, 3}, true, []int{21, 17}, 0},
		{envs.Float32, []int{50, 40, 3}, true, []int{21, 17}, 1e-6},
		{envs.Float32, []int{9, 11, 2}, false, []int{20, 30}, 1e-5},
		{envs.Float64, []int{48, 64, 3}, true, []int{12, 16}, 1e-6},
	}
	// At any sizes only the documented arithmetic is promised. Half of these fall in blocks.
	random := rng.New(1)
	for i := range 200 {
		side := func() int { return 1 + random.IntN(24) }
		p := picture{dtype: envs.Uint8, shape: []int{side(), side(), 1 + random.IntN(5)}, resize: []int{side(), side()}, tolerance: 255}
		if i%2 == 0 {
			p.shape[0], p.shape[1] = p.resize[0]<<random.IntN(4), p.resize[1]<<random.IntN(5)
		}
		pictures = append(pictures, p)
	}

	var cases []map[string]any
	for _, p := range pictures {
		cases = append(cases, map[string]any{"DType": p.dtype.String(), "Shape": p.shape, "Grey": p.grey, "Resize": p.resize})
	}
	request, err := json.Marshal(cases)
	testkit.Must(t, err)
	references := bytes.NewBuffer(testkit.RunPython(t, "testdata/references.py", string(request)))
	for _, p := range pictures {
		convert, got, src := p.prepare(t)
		copy(src, references.Next(len(src)))
		convert(got, src)
		if !bytes.Equal(got, references.Next(len(got))) {
			t.Errorf("%v differs from the documented NumPy", p)
		}
		measure := map[envs.DType]func(a, b []byte) float64{
			envs.Uint8: distance[uint8], envs.Uint16: distance[uint16], envs.Float32: distance[float32], envs.Float64: distance[float64],
		}[p.dtype]
		if worst := measure(got, bytes.Clone(references.Next(len(got)))); !(worst <= p.tolerance) {
			t.Errorf("%v is up to %v from OpenCV's", p, worst)
		}
	}
}

func BenchmarkImages(b *testing.B) {
	for name, p := range map[string]picture{
		"atari":       {dtype: envs.Uint8, shape: []int{210, 160}, resize: []int{84, 84}},
		"camera":      {dtype: envs.Uint8, shape: []int{480, 640, 3}, resize: []int{120, 160}},
		"camera-84":   {dtype: envs.Uint8, shape: []int{480, 640, 3}, resize: []int{84, 84}},
		"camera-grey": {dtype: envs.Uint8, shape: []int{480, 640, 3}, grey: true, resize: []int{120, 160}},
	} {
		b.Run(name, func(b *testing.B) {
			convert, dst, src := p.prepare(b)
			random := rng.New(1)
			for i := range src {
				src[i] = byte(random.Uint32())
			}
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				convert(dst, src)
			}
		})
	}
}
