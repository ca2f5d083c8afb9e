package metrics

import "testing"

func TestTheBottleneckIsWhatTheOthersWaitFor(t *testing.T) {
	for _, c := range []struct {
		interval
		remote, takesTurns bool
		want               string
	}{
		{interval{waited: 1, worked: 99, acting: acting{envs: 9, inference: 1, idle: 90}}, true, false, "learner"},
		{interval{waited: 80, worked: 20, acting: acting{envs: 90, inference: 10}}, true, false, "envs"},
		{interval{waited: 80, worked: 20, acting: acting{envs: 10, inference: 90}}, false, false, "inference"},
		{interval{waited: 80, worked: 20, acting: acting{envs: 20, inference: 10, idle: 70}}, true, false, "network"},
		{interval{waited: 40, worked: 60, acting: acting{envs: 30, inference: 10, idle: 60}}, true, true, "learner"},
		{interval{waited: 60, worked: 40, acting: acting{envs: 50, inference: 10, idle: 40}}, true, true, "envs"},
		{interval{waited: 1, worked: 99, summing: 40}, false, false, "learner"},
		{interval{waited: 1, worked: 99, summing: 60}, false, false, "network"},
	} {
		if got := c.bottleneck(c.remote, c.takesTurns); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}
