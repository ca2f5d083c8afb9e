package cpu

import (
	"github.com/impala/impala/internal/base/simd"
	"github.com/impala/impala/internal/nn/device"
)

var _ device.Sharder = (*Device)(nil)

// NewShard implements device.Sharder.
func (d *Device) NewShard(params device.Buffer) (device.Device, device.Buffer) {
	shard := New(d.arena, d.layout, d.rows, 1)
	shard.allocations = append(shard.allocations, d.allocations[params.Allocation])
	params.Allocation = len(shard.allocations) - 1
	d.shards = append(d.shards, shard)
	return shard, params
}

// shardJob has a task for each shard.
type shardJob func(shard int)

func (run shardJob) do(_, task int) { run(task) }

// RunShards implements device.Sharder. Meanwhile this device has one thread too.
func (d *Device) RunShards(run func(shard int)) {
	d.pool.busy = true
	d.run(shardJob(run), 1+len(d.shards), 1+len(d.shards))
	d.pool.busy = false
}

// AddFromShard implements device.Sharder.
func (d *Device) AddFromShard(dst device.Buffer, shard int, src device.Buffer) {
	simd.AddScaled(d.Floats(dst), 1, d.shards[shard-1].Floats(src))
}
