package selfplay

import (
	"testing"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/testkit"
)

// An actor in lockstep may be a version behind the learner, and must find the pool as it was then.
func TestAPlaceHasItsNewestSnapshotAsOfAVersion(t *testing.T) {
	for places := 1; places <= 4; places++ {
		p := In(arena.Take[byte](testkit.Arena(t), "pool", Bytes(places, 3)), places, 3)
		var history [][]float32 // of what each place holds, after each snapshot
		held := make([]float32, places)
		for number := range int64(12) {
			version := 10 * number
			testkit.Must(t, p.Put(number, version, func(params []float32) error {
				params[2] = float32(version)
				return nil
			}))
			held[number%int64(places)] = float32(version)
			history = append(history, append([]float32{}, held...))

			for _, seen := range []int64{version, max(version-1, 0)} {
				count := p.Count(seen)
				if count != seen/10+1 {
					t.Fatalf("version %d sees %d snapshots", seen, count)
				}
				for place := range min(places, int(count)) {
					if got, want := p.Params(p.At(place, count))[2], history[count-1][place]; got != want {
						t.Errorf("of %d places, version %d finds %v at %d, want %v", places, seen, got, place, want)
					}
				}
			}
		}
	}
}
