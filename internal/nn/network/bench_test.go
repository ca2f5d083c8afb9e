package network_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
	"github.com/impala/impala/internal/nn/network"
	"github.com/impala/impala/internal/testkit"
)

// measure times a pass of so many operations, and the core's peak between passes: on a shared
// machine only their ratio holds still.
func (r *harness) measure(b *testing.B, flop int, pass func()) {
	var passTime, peakTime time.Duration
	peakFLOP := 0
	for b.Loop() {
		start := time.Now()
		pass()
		_, err := r.dev.Sync()
		testkit.Must(b, err)
		passTime += time.Since(start)
		start = time.Now()
		peakFLOP += simd.Peak(flop / 1000)
		peakTime += time.Since(start)
	}
	rate := float64(flop*b.N) / float64(passTime)
	b.ReportMetric(float64(passTime)/float64(b.N), "ns/op")
	b.ReportMetric(rate, "GFLOP/s")
	if peakFLOP > 0 {
		b.ReportMetric(100*rate*float64(peakTime)/float64(peakFLOP), "%peak")
	}
}

var torsos = []string{network.Nature, network.ResNet}

// BenchmarkLayer times each layer with weights on Atari, on one thread.
func BenchmarkLayer(b *testing.B) {
	for _, torso := range torsos {
		r := testModel{name: torso, spec: testkit.Atari, settings: settings{Torso: torso}, slots: 4, rows: 20}.open(b, 1)
		rows := device.Rows{N: r.window.Len()}
		r.BeginUpdate()
		r.pass(rows.N, 1)
		for i, c := range r.dev.convs {
			name, l := fmt.Sprint(torso, "/", i+1), r.dev.layers[i]
			flop := 2 * rows.N * c.Pixels() * c.Outputs * c.In.Planes * c.In.Channels * c.Height * c.Width
			b.Run(name+"/forward", func(b *testing.B) { r.measure(b, flop, func() { l.Forward(rows) }) })
			b.Run(name+"/weights", func(b *testing.B) { r.measure(b, flop, func() { l.BackwardParams(rows.N) }) })
			if c.DX.Len > 0 {
				b.Run(name+"/input", func(b *testing.B) { r.measure(b, flop, func() { l.Backward(rows) }) })
			}
		}
	}
}

// BenchmarkInference times an actor's forward pass, from bytes in a slot to logits.
func BenchmarkInference(b *testing.B) {
	for _, torso := range torsos {
		for _, envs := range []int{1, 4, 16} {
			b.Run(fmt.Sprint(torso, "/envs=", envs), func(b *testing.B) {
				r := testModel{name: torso, spec: testkit.Atari, settings: settings{Torso: torso}, slots: envs, rows: 1}.open(b, 1)
				forward, _ := r.arch.FLOP()
				b.Run("float32", func(b *testing.B) { r.measure(b, envs*forward, func() { r.Forward(r.window) }) })
				q := r.inInt8(1)
				b.Run("int8", func(b *testing.B) { q.measure(b, envs*forward, func() { q.Forward(q.window) }) })
				b.Run("quantize", func(b *testing.B) {
					for b.Loop() {
						q.dev.Quantize()
					}
				})
			})
		}
	}
}

// BenchmarkTraining times a microbatch through all layers and back, each of which then finds the cache as in a run.
func BenchmarkTraining(b *testing.B) {
	for _, torso := range torsos {
		b.Run(torso, func(b *testing.B) {
			r := testModel{name: torso, spec: testkit.Atari, settings: settings{Torso: torso}, slots: 4, rows: 21}.open(b, 1)
			r.BeginUpdate()
			_, train := r.arch.FLOP()
			r.measure(b, r.window.Len()*train, func() {
				r.Forward(r.window)
				r.Backward(r.window.Len())
			})
		})
	}
}
