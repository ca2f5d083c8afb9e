package host

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// files is the text of each file of a file system, by its path.
type files map[string]string

// write returns the root of a folder with the files, in which this process has the pid 10.
func (f files) write(t *testing.T) string {
	root := t.TempDir()
	for name, text := range f {
		path := filepath.Join(root, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.Must(t, os.WriteFile(path, []byte(text+"\n"), 0o644))
	}
	testkit.Must(t, os.MkdirAll(filepath.Join(root, "proc/10"), 0o755))
	testkit.Must(t, os.Symlink("10", filepath.Join(root, "proc/self")))
	return root
}

var (
	// slurmJob has cgroups of version 2, and its limits are on an ancestor.
	slurmJob = files{
		"proc/10/cgroup":                          "0::/slurm/job/step",
		"proc/10/mountinfo":                       "22 1 8:1 / / rw - ext4 /dev/sda rw\n30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
		"sys/fs/cgroup/slurm/job/step/cpu.max":    "max 100000",
		"sys/fs/cgroup/slurm/job/step/memory.max": "max",
		"sys/fs/cgroup/slurm/job/cpu.max":         "250000 100000",
		"sys/fs/cgroup/slurm/job/memory.max":      "4000000",
		"sys/fs/cgroup/slurm/other/memory.max":    "1",
	}
	// container has cgroups of version 1, and its own cgroup is the root of the mount.
	container = files{
		"proc/10/cgroup": "5:cpuset:/\n4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
		"proc/10/mountinfo": "31 22 0:27 /docker/abc /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"32 22 0:28 /docker/abc /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory",
		"sys/fs/cgroup/cpu/cpu.cfs_quota_us":         "400000",
		"sys/fs/cgroup/cpu/cpu.cfs_period_us":        "100000",
		"sys/fs/cgroup/memory/memory.limit_in_bytes": "5000000",
	}
	// wsl has a mount with a space in its options.
	wsl = files{
		"proc/10/cgroup": "0::/",
		"proc/10/mountinfo": `29 22 0:25 / /mnt/tools rw - 9p drvfs rw,aname=drvfs;path=C:\Program Files\Tools` + "\n" +
			"30 22 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
		"sys/fs/cgroup/memory.max": "6000000",
	}
	noCgroups = files{}
)

func TestAGPUShowsInItsDeviceNode(t *testing.T) {
	for name, want := range map[string]bool{"dev/nvidia3": true, "usr/lib/wsl/lib/libcuda.so.1": true, "dev/nvidiactl": false} {
		if got := hasNVIDIA(os.DirFS(files{name: ""}.write(t))); got != want {
			t.Errorf("%s gives %v", name, got)
		}
	}
}

func TestCPUsAreTheLesserOfAffinityAndQuota(t *testing.T) {
	for _, c := range []struct {
		files          files
		affinity, want int
	}{
		{files: slurmJob, affinity: 64, want: 3},
		{files: slurmJob, affinity: 2, want: 2},
		{files: container, affinity: 64, want: 4},
		{files: noCgroups, affinity: 64, want: 64},
	} {
		if got := usableCPUs(c.files.write(t), c.affinity); got != c.want {
			t.Errorf("got %d, want %d", got, c.want)
		}
	}
}

func TestMemoryLimitIsTheLeastAndNamesItsSource(t *testing.T) {
	type env = map[string]string
	for _, c := range []struct {
		files files
		env   env
		want  Limit
	}{
		{files: noCgroups, want: Limit{Bytes: 1 << 30, Source: "the machine"}},
		{files: noCgroups, env: env{"SLURM_MEM_PER_NODE": "0"}, want: Limit{Bytes: 1 << 30, Source: "the machine"}},
		{files: slurmJob, want: Limit{Bytes: 4000000, Source: "the cgroup"}},
		{files: files{
			"proc/10/cgroup": "0::/job", "proc/10/mountinfo": "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
			"sys/fs/cgroup/job/memory.max": "max", "sys/fs/cgroup/job/memory.high": "7000000",
		}, want: Limit{Bytes: 7000000, Source: "the cgroup's memory.high"}},
		{files: wsl, want: Limit{Bytes: 6000000, Source: "the cgroup"}},
		{files: container, env: env{"SLURM_MEM_PER_NODE": "100"}, want: Limit{Bytes: 5000000, Source: "the cgroup"}},
		{files: container, env: env{"SLURM_MEM_PER_NODE": "2"}, want: Limit{Bytes: 2 << 20, Source: "Slurm"}},
		{files: noCgroups, env: env{"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "4"}, want: Limit{Bytes: 400 << 20, Source: "Slurm"}},
	} {
		getenv := func(key string) string { return c.env[key] }
		if got := memoryLimit(c.files.write(t), getenv, 1<<30); got != c.want {
			t.Errorf("got %v, want %v", got, c.want)
		}
	}
}

func TestOnlyTheMachinesMemoryIsSharedWithItsSystem(t *testing.T) {
	noEnv := func(string) string { return "" }
	machine := memoryLimit(noCgroups.write(t), noEnv, 1000).Usable()
	cgroup := memoryLimit(slurmJob.write(t), noEnv, 1<<30).Usable()
	if machine != 900 || cgroup != 4000000 {
		t.Errorf("got %d and %d", machine, cgroup)
	}
}

func TestAProcessTreeCoversDescendantsAndNothingElse(t *testing.T) {
	proc := files{"proc/14/stat": ""} // This one exits while it is read.
	// Each process has used 30 ticks in user mode and 4 in the kernel, and has 7 KiB resident after a peak of 10.
	for pid, start := range map[int]string{10: "(impala) S 1", 11: "(odd) 1 name) R 10", 9: "(python) T 11", 13: "(other) S 1"} {
		proc[fmt.Sprintf("proc/%d/stat", pid)] = fmt.Sprintf("%d %s 0 0 0 0 0 0 0 0 0 30 4%s", pid, start, strings.Repeat(" 0", 37))
		proc[fmt.Sprintf("proc/%d/status", pid)] = "VmHWM:\t10 kB\nVmRSS:\t7 kB\nRssFile:\t1 kB\nRssShmem:\t2 kB\n"
	}
	tree := ProcessTree{mountPoint: filepath.Join(proc.write(t), "proc"), root: 10}
	want := []Process{
		{PID: 10, Parent: 1, Name: "impala", State: 'S', Ticks: 34, Private: 4096, Shared: 2048, Files: 1024, Released: 3072},
		{PID: 11, Parent: 10, Name: "odd) 1 name", State: 'R', Ticks: 34, Private: 4096, Shared: 2048, Files: 1024, Released: 3072, Branch: 11},
		{PID: 9, Parent: 11, Name: "python", State: 'T', Ticks: 34, Private: 4096, Shared: 2048, Files: 1024, Released: 3072, Branch: 11},
	}
	for range 2 { // The second snapshot skips what the first found unrelated.
		if got := tree.Snapshot(); !slices.Equal(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestPSSIsSplitByKindWhereTheKernelSplitsIt(t *testing.T) {
	current := readPSS(files{"smaps_rollup": "Rss: 900 kB\nPss:     100 kB\nPss_Anon: 50 kB\nPss_File: 20 kB\nPss_Shmem: 30 kB"}.write(t))
	old := readPSS(files{"smaps": "Pss: 15 kB\nPss: 5 kB"}.write(t))
	if current != (PSS{Private: 50 << 10, Files: 20 << 10, Shared: 30 << 10}) || old != (PSS{Private: 20 << 10}) {
		t.Errorf("got %+v and %+v", current, old)
	}
}
