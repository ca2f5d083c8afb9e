package checkpoint

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

var metadata = Metadata{Config: `name = "checksum":"00000000"` + "\n", Spaces: "é -> discrete[2]", State: "{}"}

func tensor(name string, shape []int, values ...float32) Tensor {
	return Tensor{Name: name, Shape: shape, Export: func(take func([]float32) error) error {
		return errors.Join(take(values[:1]), take(values[1:]))
	}}
}

func sample(t testing.TB) (path string, content []byte) {
	path = filepath.Join(t.TempDir(), "sample.safetensors")
	testkit.Must(t, Write(path, metadata, []Tensor{tensor("w", []int{2, 3}, 1, 2, 3, 4, 5, 6), tensor("b", []int{2}, -1, 0.5)}))
	content, err := os.ReadFile(path)
	testkit.Must(t, err)
	return path, content
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	path, _ := sample(t)
	f, err := Open(path)
	testkit.Must(t, err)
	defer f.Close()
	b, w := make([]float32, 2), make([]float32, 6)
	testkit.Must(t, f.Values("b")(b))
	next := f.Values("w")
	testkit.Must(t, errors.Join(next(w[:4]), next(w[4:])))
	if got := fmt.Sprint(f.Shapes(), w, b); got != "map[b:[2] w:[2 3]] [1 2 3 4 5 6] [-1 0.5]" || f.Metadata != metadata || next(b) == nil {
		t.Errorf("got %s and %+v", got, f.Metadata)
	}
}

func TestTheSafetensorsLibraryReadsIt(t *testing.T) {
	path, _ := sample(t)
	want := `["1", {"b": [-1.0, 0.5], "w": [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]}]` + "\n"
	if got := string(testkit.RunPython(t, "testdata/read.py", path)); got != want {
		t.Errorf("got %s", got)
	}
}

func openBytes(t testing.TB, path string, content []byte) error {
	testkit.Must(t, os.WriteFile(path, content, 0o644))
	f, err := Open(path)
	if err != nil {
		return err
	}
	return f.Close()
}

func TestEveryCutAndEveryChangedByteIsNoticed(t *testing.T) {
	path, whole := sample(t)
	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 1 << (i % 8)
		for _, content := range [][]byte{whole[:i], changed, append(whole, byte(i))} {
			if err := openBytes(t, path, content); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
				t.Fatalf("damage at byte %d gives %v", i, err)
			}
			if _, err := OpenAny(path); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d passes for a plain file: %v", i, err)
			}
		}
	}
}

func TestANewerFormatIsRefusedAsSuch(t *testing.T) {
	path, content := sample(t)
	content = bytes.Replace(content, []byte(`version":"1"`), []byte(`version":"2"`), 1)
	digits, sum := content[checksumOffset(content, ""):][:len(blankChecksum)], newChecksum()
	copy(digits, blankChecksum)
	sum.Write(content)
	copy(digits, formatChecksum(sum))
	if err := openBytes(t, path, content); errors.Is(err, ErrDamaged) || !strings.Contains(fmt.Sprint(err), "format version 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	_, whole := sample(f)
	f.Add(whole)
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := openBytes(t, filepath.Join(t.TempDir(), "f"), content); (err == nil) != bytes.Equal(content, whole) {
			t.Errorf("got %v", err)
		}
	})
}

func TestStoreKeepsTheNewestAndFallsBackPastDamage(t *testing.T) {
	store := Store(filepath.Join(t.TempDir(), "checkpoints"))
	if f, _, err := store.Latest(); f != nil || err != nil {
		t.Fatalf("an empty store gives %v and %v", f, err)
	}
	var paths []string
	for _, step := range []int64{0, 90, 100} {
		path, err := store.Save(step, 2, metadata, nil)
		testkit.Must(t, err)
		paths = append(paths, path)
	}
	full := errors.New("the disk is full")
	_, err := store.Save(200, 1, metadata, []Tensor{{"w", []int{1}, false, func(func([]float32) error) error { return full }}})
	if left, _ := filepath.Glob(filepath.Join(string(store), "*")); !errors.Is(err, full) || !slices.Equal(left, []string{paths[2], paths[1]}) {
		t.Fatalf("a failed save gives %v and leaves %v", err, left)
	}

	testkit.Must(t, os.Truncate(paths[2], 20))
	f, skipped, err := store.Latest()
	testkit.Must(t, err)
	defer f.Close()
	if f.Path != paths[1] || len(skipped) != 1 || skipped[0].Path != paths[2] {
		t.Errorf("opened %s and skipped %v", f.Path, skipped)
	}
	testkit.Must(t, os.Truncate(paths[1], 20))
	if _, _, err := store.Latest(); !errors.Is(err, ErrDamaged) {
		t.Errorf("a store with only damage gives %v", err)
	}
}

func TestEachTensorIsAlignedToItsElements(t *testing.T) {
	export := func(floats int) func(func([]float32) error) error {
		return func(take func([]float32) error) error { return take(make([]float32, floats)) }
	}
	path := filepath.Join(t.TempDir(), "a.safetensors")
	testkit.Must(t, Write(path, Metadata{}, []Tensor{{Name: "odd", Shape: []int{3}, Export: export(3)}, {Name: "counts", Shape: []int{2}, Integers: true, Export: export(4)}}))
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	var header map[string]entry
	headerBytes := int64(binary.LittleEndian.Uint64(text))
	testkit.Must(t, json.Unmarshal(text[8:8+headerBytes], &header))
	if at := 8 + headerBytes + header["counts"].Offsets[0]; at%8 != 0 || header["counts"].DType != int64s {
		t.Errorf("the counts are at %d, in %+v", at, header)
	}
}
