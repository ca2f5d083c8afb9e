package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/testkit"
)

const mib = 1 << 20

// fakeRun is a learner with two actors, each with a worker, and 100 MiB of shared memory. The plan is 400 MiB.
type fakeRun struct {
	*Guard
	log      strings.Builder
	files    map[int]int
	tree     []host.Process
	starting bool
	replaced []string
}

func newFakeRun(limit int) *fakeRun {
	r := &fakeRun{tree: []host.Process{
		{PID: 1, Private: 90 * mib, Shared: 100 * mib, Name: "impala"},
		{PID: 2, Branch: 2, Private: 10 * mib, Name: "impala-actor"}, {PID: 3, Branch: 3, Private: 10 * mib},
		{PID: 4, Branch: 2, Private: 80 * mib, Name: "python"}, {PID: 5, Branch: 3, Private: 80 * mib},
	}}
	r.Guard = New(Budget{
		Planned: Roles{Learner: 100 * mib, Actors: 20 * mib, Workers: 180 * mib, Shared: 100 * mib},
		Actors:  2,
		Limit:   host.Limit{Bytes: limit * mib, Source: "Slurm"},
	}, hclog.New(&hclog.LoggerOptions{Output: &r.log}))
	r.supervisor = r
	r.readPSS = func(pid int) host.PSS { return host.PSS{Private: r.tree[pid-1].Private, Shared: r.tree[pid-1].Shared} }
	return r
}

func (r *fakeRun) WarmedUp(int) bool { return !r.starting }

func (r *fakeRun) Replace(pid int, reason string) {
	r.replaced = append(r.replaced, fmt.Sprint(pid, ": ", reason))
}

// grow has a process gain so many MiB before each poll, until the guard acts, and returns what it has gained.
func (r *fakeRun) grow(pid int, gains ...int) (gained int, err error) {
	for _, gain := range append([]int{0}, gains...) {
		r.tree[pid-1].Private += gain * mib
		gained += gain
		err = r.poll(r.tree, r.files)
		if err != nil || len(r.replaced) > 0 {
			break
		}
	}
	return gained, err
}

func steadily(gain int) []int { return slices.Repeat([]int{gain}, 300) }

func TestAWorkerThatKeepsGrowingIsNamedAndReplacedOnce(t *testing.T) {
	// The allowance is 64 MiB past the plan, or less where there is little room.
	for limit, want := range map[int]int{10_000: 76, 512: 32, 400: 20} {
		r := newFakeRun(limit)
		gained, err := r.grow(4, steadily(2)...)
		if err != nil || gained != want || len(r.replaced) != 1 || !strings.HasPrefix(r.replaced[0], "2: its env worker (python, pid 4) keeps growing") {
			t.Errorf("under %d MiB: got %v and %q after %d MiB, want %d", limit, err, r.replaced, gained, want)
		}
		if _, err := r.grow(4, 500); err != nil || len(r.replaced) != 1 || r.poll(r.tree, r.files) != nil {
			t.Errorf("an actor on its way out gives %v and %q", err, r.replaced)
		}
	}
	r := newFakeRun(10_000)
	if _, err := r.grow(2, steadily(2)...); err != nil || !strings.Contains(fmt.Sprint(r.replaced), "its own process (impala-actor, pid 2)") {
		t.Errorf("a leak in Go gives %v and %q", err, r.replaced)
	}
}

func TestGrowthThatARestartWouldRepeatIsLeftAloneFarFromTheLimit(t *testing.T) {
	once, starting := newFakeRun(10_000), newFakeRun(10_000)
	starting.starting = true
	_, errOnce := once.grow(4, append([]int{500}, steadily(0)...)...)
	_, errStarting := starting.grow(4, steadily(5)...)
	if err := errors.Join(errOnce, errStarting); err != nil || len(once.replaced)+len(starting.replaced) > 0 {
		t.Errorf("got %v, %q and %q", err, once.replaced, starting.replaced)
	}
}

func TestNearTheLimitALeakIsReplacedWhateverItsAllowance(t *testing.T) {
	r := newFakeRun(600)
	r.budget.Growth = 5000 * mib
	if gained, err := r.grow(4, steadily(2)...); err != nil || gained != 200 || len(r.replaced) != 1 {
		t.Errorf("got %v and %q after %d MiB", err, r.replaced, gained)
	}
}

func TestATreeOverItsPlanStopsWithinTheMarginOfTheLimit(t *testing.T) {
	// Under a limit that the plan only just fits, the margin does not cut into the plan.
	for limit, want := range map[int]int{1000: 582, 400: 32} {
		r := newFakeRun(limit)
		gained, err := r.grow(1, slices.Repeat([]int{1}, 1000)...)
		if !errors.Is(err, ErrOutgrown) || gained != want || !strings.Contains(err.Error(), "of 100 MiB planned, actors 20.0 MiB of 20.0 MiB, env workers 160 MiB of 180 MiB, shared 100 MiB") {
			t.Errorf("under %d MiB: got %v after %d MiB, want %d", limit, err, gained, want)
		}
	}
}

func TestAReadingThatCountsPagesTwiceStopsNothing(t *testing.T) {
	r := newFakeRun(400)
	if _, err := r.grow(1, 90, -90, 90, -90); err != nil {
		t.Errorf("single polls give %v", err)
	}
	r.tree = append(r.tree, host.Process{PID: 6, Parent: 1, Branch: 6, Private: 90 * mib, Name: "impala"})
	if _, err := r.grow(1, steadily(0)...); err != nil {
		t.Errorf("actors between their fork and their exec give %v", err)
	}
}

func TestSharedMemoryAndFilesLeakAsPrivateMemoryDoes(t *testing.T) {
	for want, leak := range map[string]func(*fakeRun){
		"2: its env worker (python, pid 4) keeps growing":  func(r *fakeRun) { r.tree[3].Shared += 2 * mib },
		"2: its own process (impala-actor, pid 2) keeps":   func(r *fakeRun) { r.tree[1].Shared += 2 * mib },
		"3: what its envs keep in /dev/shm keeps growing,": func(r *fakeRun) { r.files[3] += 2 * mib },
	} {
		r := newFakeRun(10_000)
		r.files = map[int]int{}
		for i := 0; i < 100 && len(r.replaced) == 0; i++ {
			leak(r)
			testkit.Must(t, r.poll(r.tree, r.files))
		}
		if len(r.replaced) != 1 || !strings.HasPrefix(r.replaced[0], want) {
			t.Errorf("got %q, want %q", r.replaced, want)
		}
	}
}

func TestARunFarOverItsPlanSaysSoAtEachDoubling(t *testing.T) {
	r := newFakeRun(10_000)
	for _, c := range []struct{ gain, warnings int }{{120, 0}, {20, 1}, {400, 1}, {200, 2}} {
		_, err := r.grow(1, c.gain, 0)
		if got := strings.Count(r.log.String(), "far over its memory plan"); err != nil || got != c.warnings {
			t.Errorf("after %+v it has warned %d times (%v)", c, got, err)
		}
	}
}
