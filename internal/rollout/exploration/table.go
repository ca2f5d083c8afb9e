package exploration

import (
	"math/bits"

	"github.com/impala/impala/internal/base/arena"
)

const (
	// An entry is the upper 44 bits of a key, and then its visits. An empty one is 0.
	visitBits = 20
	maxVisits = 1<<visitBits - 1
	bucketLen = 8 // entries in a bucket: one cache line
)

// table is a set-associative hash table that counts visits to keys. A key has one bucket, and if that is full it takes the place of the key
// there that has the fewest visits. So a full table forgets rare keys, and never overcounts.
type table struct {
	entries []uint64
	used    int64
}

func tableLen(entries int) int { return arena.Align(entries, bucketLen) }

// add adds to the visits of a key, and returns them.
func (t *table) add(key uint64, visits int) int {
	key &^= maxVisits
	index, _ := bits.Mul64(key, uint64(len(t.entries)/bucketLen))
	bucket := t.entries[index*bucketLen:][:bucketLen]
	rarest := 0
	for i, e := range bucket {
		if e&^maxVisits == key && e != 0 {
			visits = min(visits+int(e&maxVisits), maxVisits)
			bucket[i] = key | uint64(visits)
			return visits
		}
		if e&maxVisits < bucket[rarest]&maxVisits {
			rarest = i
		}
	}
	if bucket[rarest] == 0 {
		t.used++
	}
	bucket[rarest] = key | uint64(visits)
	return visits
}

func (t *table) reset() {
	clear(t.entries)
	t.used = 0
}

func (t *table) fill() float64 { return float64(t.used) / float64(max(len(t.entries), 1)) }
