package launch_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// slurmConf has a partition for each way to pre-empt, and one that pre-empts them.
const slurmConf = `
ClusterName=test
SlurmUser=root
SlurmctldHost=%[1]s(127.0.0.1)
SlurmctldPort=%[2]d
SlurmctldPidFile=%[3]s/slurmctld.pid
SlurmdPidFile=%[3]s/%%n.pid
SlurmdSpoolDir=%[3]s/%%n
StateSaveLocation=%[3]s/state
AuthInfo=socket=%[3]s/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,bf_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=10
GresTypes=gpu
Licenses=simulator:4
%[4]s
PartitionName=DEFAULT Nodes=ALL PriorityTier=1
PartitionName=requeue Default=YES PreemptMode=REQUEUE
PartitionName=cancel PreemptMode=CANCEL
PartitionName=grace PreemptMode=CANCEL GraceTime=60
PartitionName=urgent PreemptMode=OFF PriorityTier=2
`

// cluster is a real Slurm, whose nodes are n1 and up. All of it is on loopback.
type cluster struct{ *site }

func needSlurm(t *testing.T) {
	for _, program := range []string{"munged", "slurmctld", "slurmd", "sbatch"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Lacking(t, program+", from Debian's slurm-wlm and munge")
		}
	}
	if os.Geteuid() != 0 {
		testkit.Lacking(t, "the root user, whom slurmd needs")
	}
}

func startSlurm(t *testing.T, nodes int, settings ...string) cluster {
	c := cluster{newSite(t)}
	c.env = append(c.env, "SLURM_CONF="+c.path("slurm.conf"))
	host, err := os.Hostname()
	testkit.Must(t, err)
	host, _, _ = strings.Cut(host, ".")
	var lines strings.Builder
	fmt.Fprintln(&lines, strings.Join(settings, "\n"))
	for n := 1; n <= nodes; n++ {
		fmt.Fprintf(&lines, "NodeName=n%d NodeHostname=%s NodeAddr=127.0.0.1 Port=%d CPUs=2 RealMemory=4096 Gres=gpu:toy:1\n", n, host, freePort(t))
	}
	write(t, c.path("slurm.conf"), fmt.Sprintf(slurmConf, host, freePort(t), c.dir, &lines))
	write(t, c.path("cgroup.conf"), "CgroupPlugin=cgroup/v1\n")
	write(t, c.path("gres.conf"), "Name=gpu Type=toy File=/dev/null\n")
	write(t, c.path("munge.key"), rand.Text()+rand.Text())
	write(t, c.path("gate.hcl"), gateConfig)

	c.serve("munged", "--foreground", "--force", "--socket=munge.socket", "--key-file=munge.key", "--pid-file=munge.pid", "--seed-file=munge.seed")
	await(t, "munged", func() bool { _, err := os.Stat(c.path("munge.socket")); return err == nil })
	c.serve("slurmctld", "-D")
	for n := 1; n <= nodes; n++ {
		c.serve("slurmd", "-D", "-N", fmt.Sprint("n", n))
	}
	await(t, "idle nodes", func() bool {
		idle, _ := c.try("sinfo", "--noheader", "--partition=urgent", "--responding", "--states=idle", "--format=%D")
		return idle == fmt.Sprint(nodes)
	})
	// A job's processes are not those of slurmd, so they must end first.
	t.Cleanup(func() {
		c.run("scancel", "--user=root")
		await(t, "the end of every step", func() bool {
			sockets, _ := filepath.Glob(c.path("n?/n?_*")) // fails only on a bad pattern
			return len(sockets) == 0 && c.run("squeue", "--noheader") == ""
		})
	})
	return c
}

// step returns the id of a running step, or "".
func (c cluster) step(name, node string) string {
	steps := c.run("squeue", "--steps", "--format=%i %j %N")
	id, _, _ := strings.Cut(regexp.MustCompile(`(?m)^\S+ `+name+" "+node+"$").FindString(steps), " ")
	return id
}

// job is a run that `impala launch slurm` has submitted.
type job struct {
	cluster
	id, folder string
}

func (c cluster) launchArgs(out string, args ...string) []string {
	return append([]string{"launch", "slurm", "-c", "gate.hcl", "--set", "env.file=" + awkward, "--cpus", "2", "--out", out}, args...)
}

func (c cluster) launch(out string, args ...string) job {
	c.t.Helper()
	return c.launchWith(nil, out, args...)
}

// launchWith launches with some more variables in the environment.
func (c cluster) launchWith(variables []string, out string, args ...string) job {
	c.t.Helper()
	said := c.run("env", slices.Concat(variables, []string{"impala"}, c.launchArgs(out, args...))...)
	j := job{cluster: c, id: strings.TrimSpace(read(c.dir, out, "job.id")), folder: c.path(out)}
	if want := fmt.Sprintf("submitted the job %s, in %s", j.id, j.folder); said != want {
		c.t.Fatalf("it printed %q, want %q", said, want)
	}
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("the queue:\n%s\nthe job's log:\n%s", c.run("squeue", "--states=all"), regexp.MustCompile(`.* progress: .*\n`).ReplaceAllString(j.log(), ""))
		}
	})
	return j
}

// wrapper writes a program that is impala, but takes two more seconds to end, as a large save does.
func (c cluster) wrapper() string {
	write(c.t, c.path("wrapper"), "#!/bin/sh\ntrap : TERM USR1\nimpala \"$@\"\nstatus=$?\nsleep 2\necho \"$1 has had its time\"\nexit $status\n")
	testkit.Must(c.t, os.Chmod(c.path("wrapper"), 0o755))
	return "./wrapper"
}

func (j job) log() string { return read(j.folder, "slurm.log") }

func (j job) openGate() { write(j.t, j.path(awkward), "open") }

// field returns what scontrol shows for the job, or for the first part of a heterogeneous one.
func (j job) field(name string) string {
	match := regexp.MustCompile(`(?:^|\s)` + name + `=(\S*)`).FindStringSubmatch(j.run("scontrol", "show", "job", j.id))
	if match == nil {
		return ""
	}
	return match[1]
}

func (j job) awaitProgress() {
	j.t.Helper()
	before := steps(j.folder)
	await(j.t, "training", func() bool { return steps(j.folder) > before+200 })
}

// awaitRequeue waits until the job has saved, and is back in the queue.
func (j job) awaitRequeue() (saved int64) {
	j.t.Helper()
	await(j.t, "a requeue", func() bool { return j.field("JobState") == "PENDING" })
	return j.checkSaved()
}

func (j job) checkSaved() int64 {
	j.t.Helper()
	s := summary(j.folder)
	checkpoints, err := os.ReadDir(filepath.Join(j.folder, "checkpoints"))
	if s.Status != "interrupted" || s.Steps == 0 || len(checkpoints) == 0 {
		j.t.Fatalf("the run did not save: %+v, with the checkpoints %v (%v)", s, checkpoints, err)
	}
	return s.Steps
}

// awaitEnd waits until the job has left the queue, and checks how.
func (j job) awaitEnd(state, restarts string) {
	j.t.Helper()
	await(j.t, "the job's end", func() bool { return j.run("squeue", "--noheader", "--jobs="+j.id) == "" })
	if got, want := j.field("JobState")+" "+j.field("Restarts"), state+" "+restarts; got != want {
		j.t.Fatalf("the job's state and restarts are %s, want %s", got, want)
	}
}

// finish lets a job that was requeued once reach its target, and checks that it went on from its save.
func (j job) finish(saved int64) {
	j.t.Helper()
	j.openGate()
	// Only the backfill scheduler starts a heterogeneous job, and it sleeps until some job changes.
	await(j.t, "the second start", func() bool {
		_, _ = j.try("scontrol", "update", "JobId="+j.id, "Comment="+rand.Text()) // the job may have ended
		return j.field("JobState") != "PENDING"
	})
	j.awaitEnd("COMPLETED", "1")
	if s := summary(j.folder); s.Status != "target" || s.Steps <= saved {
		j.t.Fatalf("the run ended as %+v, after a save at the step %d", s, saved)
	}
	if !regexp.MustCompile(fmt.Sprintf(`(?s)start 1 .*start 2 .*resuming.*step-0*%d\.safetensors`, saved)).MatchString(j.log()) {
		j.t.Fatalf("the log does not show two starts, and a resume from the step %d", saved)
	}
	testkit.Must(j.t, testkit.CheckRising(read(j.folder, "metrics.jsonl"), read(j.folder, "episodes.csv")))
}
