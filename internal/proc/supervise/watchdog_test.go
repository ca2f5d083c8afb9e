package supervise

import (
	"strings"
	"testing"
	"time"

	"github.com/impala/impala/internal/proc/host"
)

func TestTheWatchdogTellsAFrozenActorFromASlowOne(t *testing.T) {
	for name, c := range map[string]struct {
		workerState              byte
		usesCPU, starting, waits bool
		pollsPerStep             int // It never steps if this is 0.
		polls                    int // The verdict comes after so many, or never if this is 0.
		verdict                  string
	}{
		"it sleeps for good":              {workerState: 'S', polls: 4, verdict: "frozen"},
		"it sleeps through slow steps":    {workerState: 'S', pollsPerStep: 4},
		"it computes through slower ones": {workerState: 'S', usesCPU: true, pollsPerStep: 39},
		"it waits for a core":             {workerState: 'R', pollsPerStep: 39},
		"it loops for good":               {workerState: 'R', usesCPU: true, polls: 40, verdict: "stuck"},
		"it waits for slots":              {workerState: 'S', waits: true},
		"it hangs at its start":           {workerState: 'S', starting: true, polls: 40, verdict: "stuck"},
		"it is stopped":                   {workerState: 'T', usesCPU: true, polls: 4, verdict: "python (pid 8) has been stopped"},
		"it is stopped at its start":      {workerState: 'T', starting: true, polls: 4, verdict: "stopped"},
	} {
		worker := host.Process{PID: 8, Name: "python", State: c.workerState, Ticks: 50}
		heartbeat := Heartbeat{Steps: 5, CanStep: !c.waits}
		w := watchdog{timeout: time.Second, steps: 5, snapshot: func() []host.Process { return []host.Process{{PID: 7, State: 'S'}, worker} }}
		if c.starting {
			w.stepsAtStart = 5
		}
		var verdict string
		var polls int
		for poll := 1; poll < 200 && verdict == ""; poll++ {
			if c.usesCPU {
				worker.Ticks++
			}
			if c.pollsPerStep > 0 && poll%c.pollsPerStep == 0 {
				heartbeat.Steps++
			}
			if end := w.poll(heartbeat); end != nil {
				verdict = end.cause.Error()
				polls = poll
			}
		}
		if polls != c.polls || !strings.Contains(verdict, c.verdict) {
			t.Errorf("%s: %q after %d polls, want %q after %d", name, verdict, polls, c.verdict, c.polls)
		}
	}
}
