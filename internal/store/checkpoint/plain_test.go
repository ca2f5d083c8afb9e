package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/testkit"
)

const plainHeader = `{"__metadata__":{"format":"pt"},"d":{"dtype":"F64","shape":[1],"data_offsets":[0,8]},"b":{"dtype":"BF16","shape":[],"data_offsets":[8,10]},` +
	`"empty":{"dtype":"F16","shape":[0,3],"data_offsets":[10,10]},"flag":{"dtype":"BOOL","shape":[1],"data_offsets":[10,11]}}`

var plainData = append(binary.LittleEndian.AppendUint64(nil, math.Float64bits(0.1)), 0x20, 0xc0, 1)

func writePlain(t testing.TB, header string, data []byte) string {
	path := filepath.Join(t.TempDir(), "plain.safetensors")
	testkit.Must(t, os.WriteFile(path, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), data), 0o644))
	return path
}

func TestAPlainFileIsReadAsFloat32(t *testing.T) {
	path := writePlain(t, plainHeader, plainData)
	f, err := OpenAny(path)
	testkit.Must(t, err)
	defer f.Close()
	got := make([]float32, 2)
	testkit.Must(t, errors.Join(f.Values("d")(got[:1]), f.Values("b")(got[1:])))
	if !f.Plain || !slices.Equal(got, []float32{0.1, -2.5}) || !strings.Contains(fmt.Sprint(f.Values("flag")(got)), "its type is BOOL") {
		t.Errorf("got %v", got)
	}
	if _, err := Open(path); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "only init_from takes") {
		t.Errorf("as a checkpoint, it gives %v", err)
	}
	if _, err := OpenAny(writePlain(t, plainHeader, plainData[:9])); !strings.Contains(fmt.Sprint(err), `cut short, and ends before "b" does`) {
		t.Errorf("cut short, it gives %v", err)
	}
}

func TestEveryFloat16HasItsValue(t *testing.T) {
	for bits := range 1 << 16 {
		exponent, fraction := bits>>10&31, float64(bits&1023)/1024
		want := math.Pow(2, float64(exponent-15)) * (1 + fraction)
		switch {
		case exponent == 0:
			want = math.Pow(2, -14) * fraction
		case exponent == 31 && fraction == 0:
			want = math.Inf(1)
		case exponent == 31:
			want = math.NaN()
		}
		want = math.Copysign(want, float64(1-bits>>15*2))
		if got := float64(fromFloat16(uint16(bits))); math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%#04x is %v, want %v", bits, got, want)
		}
	}
}

// FuzzPlain checks that a shape never asks for more than the file has, unless its tensor cannot be read at all.
func FuzzPlain(f *testing.F) {
	f.Add(plainHeader, plainData)
	f.Add(strings.Replace(plainHeader, `"pt"`, `"impala"`, 1), plainData)
	f.Add(strings.Replace(plainHeader, "[1]", "[4611686018427387904,-4]", 1), plainData)
	f.Fuzz(func(t *testing.T, header string, data []byte) {
		file, err := OpenAny(writePlain(t, header, data))
		if err != nil {
			return
		}
		defer file.Close()
		for name, shape := range file.Shapes() {
			if floatDecoders[file.entries[name].DType] == nil || slices.Contains(shape, 0) {
				continue
			}
			n := arena.Product(shape...)
			if n < 1 || 2*n > len(data) {
				t.Fatalf("%q has the shape %v in %d bytes", name, shape, len(data))
			}
			next := file.Values(name)
			if next(make([]float32, n)) != nil || next(make([]float32, 1)) == nil {
				t.Fatalf("%q does not have %d values", name, n)
			}
		}
	})
}
