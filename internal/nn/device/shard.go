package device

// Sharder is a device whose threads can each take a part of a batch through a network of their own. That suits a network
// whose layers are too small to split.
type Sharder interface {
	// NewShard returns a device with one thread, and a buffer there that is the memory of this device's params.
	NewShard(params Buffer) (Device, Buffer)
	// RunShards calls run side by side: with 0 for this device, and with 1 and up for its shards.
	RunShards(run func(shard int))
	// AddFromShard adds a buffer of a shard to one of this device.
	AddFromShard(dst Buffer, shard int, src Buffer)
}
