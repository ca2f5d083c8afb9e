package host

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"
)

// CPUs returns the number of CPUs in this process's Share or else those that affinity and the cgroup's quota leave to it.
func CPUs() int {
	if share := ownShare(os.Getenv); share.CPUs > 0 {
		return share.CPUs
	}
	return usableCPUs("/", runtime.NumCPU())
}

func usableCPUs(root string, affinity int) int {
	usable := affinity
	for _, dir := range cgroupDirs(root, "cpu") {
		quota, period := cpuQuota(dir)
		if quota > 0 && period > 0 {
			usable = min(usable, int(math.Ceil(float64(quota)/float64(period))))
		}
	}
	return usable
}

// cpuQuota returns the CPU time that a cgroup may use in each period. It is not positive if there is no limit.
func cpuQuota(dir string) (quota, period int) {
	if fields := strings.Fields(readText(dir, "cpu.max")); len(fields) == 2 { // This file is version 2's.
		return parseInt(fields[0]), parseInt(fields[1])
	}
	return parseInt(readText(dir, "cpu.cfs_quota_us")), parseInt(readText(dir, "cpu.cfs_period_us"))
}

// CPU returns the processor's name, or its architecture where the system gives none, and its vector extensions.
func CPU() (name string, features []string) {
	for _, feature := range []struct {
		name    string
		present bool
	}{
		{name: "avx2", present: cpu.X86.HasAVX2},
		{name: "fma", present: cpu.X86.HasFMA},
		{name: "avx512", present: cpu.X86.HasAVX512F},
		{name: "neon", present: cpu.ARM64.HasASIMD},
	} {
		if feature.present {
			features = append(features, feature.name)
		}
	}
	return cmp.Or(cpuModel(), runtime.GOARCH), features
}
