package host

import "testing"

// FuzzLimits gives the readers of the kernel's files any text.
func FuzzLimits(f *testing.F) {
	f.Add(slurmJob["proc/10/cgroup"], slurmJob["proc/10/mountinfo"], "4000000", "250000 100000", "Pss: 100 kB\nPss_File: 20 kB")
	f.Add(container["proc/10/cgroup"], container["proc/10/mountinfo"], "max", "max 100000", "")
	f.Fuzz(func(t *testing.T, cgroup, mounts, memory, cpu, smaps string) {
		root := files{
			"proc/10/cgroup": cgroup, "proc/10/mountinfo": mounts, "smaps_rollup": smaps,
			"sys/fs/cgroup/memory.max": memory, "sys/fs/cgroup/cpu.max": cpu,
		}.write(t)
		if limit := memoryLimit(root, func(string) string { return memory }, 1<<30); limit.Bytes < 1 || limit.Bytes > 1<<30 {
			t.Errorf("the limit is %v", limit)
		}
		if cpus := usableCPUs(root, 8); cpus < 1 || cpus > 8 {
			t.Errorf("there are %d CPUs", cpus)
		}
		readPSS(root)
	})
}
