package launch_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/impala/impala/internal/testkit"
)

// largerActors makes a job in two parts, whose actor nodes need more memory than the learner's has.
var largerActors = []string{"--actor-cpus", "1", "--set", "env.claims=1e9"}

// TestSlurm gives each story a cluster of its own. They mostly wait, so all run at once, however
// few CPUs there are.
func TestSlurm(t *testing.T) {
	t.Parallel()
	needSlurm(t)
	var stories sync.WaitGroup
	for name, story := range map[string]func(*testing.T){
		"requeues before its time limit and runs to the end": timeLimit,
		"resumes after pre-emption that requeues":            preempted("requeue", "run"),
		"resumes after pre-emption that cancels":             preempted("cancel", "line\nbreak \\ hetjob"),
		"resumes in two parts after a grace time":            preempted("grace", "run", largerActors...),
		"resumes in two parts after pre-emption":             preempted("cancel", "run", "--actor-cpus", "1"),
		"saves on scancel and stays cancelled":               cancelled,
		"is not requeued when it fails":                      failing,
		"outlives an actor node":                             nodeLost,
		"resumes in two parts after losing a node":           requeuedForNode(2, "--actor-cpus", "1"),
		"resumes after losing its only actor node":           requeuedForNode(1),
		"starts its learners again when one is killed":       learnerKilled,
		"is not killed where resident sets are summed":       summedMemory,
		"trains a sweep as an array, and resumes it":         sweepArray,
		"gets what was asked for":                            asked,
	} {
		stories.Go(func() { t.Run(name, story) })
	}
	stories.Wait()
}

func timeLimit(t *testing.T) {
	c := startSlurm(t, 2)
	// The launch comes from within another allocation, which has almost no memory.
	c.env = append(c.env, "SLURM_MEM_PER_CPU=1", "SLURM_CPUS_ON_NODE=1", "SQUEUE_FORMAT=%j")
	j := c.launchWith([]string{"SQUEUE_PARTITION=urgent", "SBATCH_EXPORT=SLURM_CONF,SQUEUE_PARTITION"}, awkward+" run", "--time", "1h")
	write(t, c.path("gate.hcl"), "no longer a config")
	j.awaitProgress()

	c.run("scontrol", "update", "JobId="+j.id, "TimeLimit=2")
	saved := j.awaitRequeue()
	c.run("scontrol", "update", "JobId="+j.id, "TimeLimit=60")
	j.finish(saved)
	if _, err := os.Stat(c.path("oops")); err == nil {
		t.Error("the shell ran a part of a path")
	}
}

func preempted(partition, out string, args ...string) func(*testing.T) {
	return func(t *testing.T) {
		c := startSlurm(t, 2)
		j := c.launch(out, append(args, "--partition", partition, "--binary", c.wrapper())...)
		j.awaitProgress()
		urgent := c.run("sbatch", "--parsable", "--partition=urgent", "--nodes=2", "--exclusive", "--wrap=sleep 60")
		saved := j.awaitRequeue()
		if !strings.Contains(j.log(), "train has had its time") {
			t.Error("the learner was killed before Slurm's own wait was over")
		}
		c.run("scancel", urgent)
		j.finish(saved)
	}
}

func cancelled(t *testing.T) {
	c := startSlurm(t, 2)
	j := c.launch("run")
	c.refuses("is still in the queue", "impala", c.launchArgs("run", "--resume")...)
	j.awaitProgress()
	c.run("scancel", j.id)
	j.awaitEnd("CANCELLED", "0")
	saved := j.checkSaved()

	c.refuses("already holds a run", "impala", c.launchArgs("run")...)
	j.openGate()
	c.launchWith([]string{"SQUEUE_STATES=all"}, "run", "--resume", "--actor-nodes", "0", "--set", "actors.count=1").awaitEnd("COMPLETED", "0")
	if s := summary(j.folder); s.Status != "target" || s.Steps <= saved || !strings.Contains(j.log(), "resuming") {
		t.Fatalf("the run ended as %+v, after a save at the step %d", s, saved)
	}
	if !strings.Contains(read(j.folder, "job-"+j.id+".sbatch"), "--nodes=2") {
		t.Error("the first job's script was not kept")
	}
}

func failing(t *testing.T) {
	c := startSlurm(t, 2)
	write(t, c.path(awkward), "broken")
	learner := c.launch("learner", "--set", "actors.count=1", "--set", "actors.max_restarts=0")
	learner.awaitEnd("FAILED", "0")
	if s := summary(learner.folder); s.Status != "failed" {
		t.Errorf("the run ended as %+v", s)
	}
	// A learner with no actors left does not hold its node until the time limit.
	nodes := c.launch("nodes", "--set", "actors.max_restarts=0")
	nodes.awaitEnd("FAILED", "0")
	if log := nodes.log(); !strings.Contains(log, "the gate is broken") || !strings.Contains(log, "every actor node has failed") {
		t.Error("the log does not say why the job failed")
	}
}

func nodeLost(t *testing.T) {
	c := startSlurm(t, 3)
	j := c.launch("run", "--actor-nodes", "2")
	stepOn := func(node string) string { return c.step("actors", node) }
	await(t, "both actor nodes", func() bool { return stepOn("n2") != "" && stepOn("n3") != "" })
	j.awaitProgress()

	killed := stepOn("n2")
	c.run("scancel", "--signal=KILL", killed)
	await(t, "new actors on n2", func() bool { step := stepOn("n2"); return step != "" && step != killed })
	c.run("scontrol", "update", "NodeName=n3", "State=DOWN", "Reason=test")
	await(t, "a smaller job", func() bool { return j.field("NumNodes") == "2" })
	j.awaitProgress()
	j.openGate()
	j.awaitEnd("COMPLETED", "0")
	c.run("scontrol", "update", "NodeName=n3", "State=RESUME")
}

func learnerKilled(t *testing.T) {
	c := startSlurm(t, 4)
	j := c.launch("run", "--actor-nodes", "2", "--set", "learner.count=2", "--set", "checkpoint.every=500ms", "--set", "cluster.timeout=3s")
	for starts, victim := range [][2]string{{"peer", "n2"}, {"learner", "n1"}} {
		j.awaitProgress()
		c.run("scancel", "--signal=KILL", c.step(victim[0], victim[1]))
		await(t, "a new start", func() bool { return strings.Count(j.log(), "all learners have joined") == starts+2 })
	}
	j.awaitProgress()
	j.openGate()
	j.awaitEnd("COMPLETED", "0")
	if s := summary(j.folder); s.Status != "target" || s.Learners != 2 || strings.Count(j.log(), "resuming") != 2 {
		t.Errorf("the run ended as %+v, or has not resumed twice", s)
	}
	testkit.Must(t, testkit.CheckRising(read(j.folder, "metrics.jsonl"), read(j.folder, "episodes.csv")))
}

func requeuedForNode(actorNodes int, args ...string) func(*testing.T) {
	return func(t *testing.T) {
		c := startSlurm(t, 1+actorNodes)
		j := c.launch("run", append(args, "--actor-nodes", strconv.Itoa(actorNodes))...)
		j.awaitProgress()
		c.run("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test")
		saved := j.awaitRequeue()
		c.run("scontrol", "update", "NodeName=n2", "State=RESUME")
		j.finish(saved)
	}
}

func summedMemory(t *testing.T) {
	c := startSlurm(t, 1, "JobAcctGatherType=jobacct_gather/linux", "JobAcctGatherParams=OverMemoryKill", "JobAcctGatherFrequency=1")
	j := c.launch("run", "--actor-nodes", "0", "--set", "actors.count=40", "--set", "actors.envs=1", "--set", "duration=8s")
	j.awaitEnd("COMPLETED", "0")
}

func asked(t *testing.T) {
	c := startSlurm(t, 3)
	c.refuses("invalid partition", "impala", c.launchArgs("run", "--partition", "nowhere")...)

	// The job is held, so its program need not have a GPU build. The refusal has left the folder free.
	c.env = append(c.env, "SBATCH_PARTITION=urgent", "SBATCH_TIMELIMIT=1")
	j := c.launch("run", "--binary", c.wrapper(), "--directive=--hold", "--directive", `comment=`+awkward+` \`, "--name", awkward,
		"--gpus", "toy:1", "--actor-nodes", "2", "--actor-cpus", "1", "--partition", "cancel", "--actor-partition", "grace",
		"--directive=--licenses=simulator:2", "--account", "lab", "--time", "36h", "--extra-memory", "1GiB")
	parts := strings.Split(c.run("scontrol", "show", "job", j.id), "\n\n")
	shared := []string{"Account=lab", "TimeLimit=1-12:00:00", "Requeue=1", "Comment=" + awkward + ` \`}
	for i, own := range [][]string{
		{"JobName=" + awkward, "Partition=cancel", "NumNodes=1", "CPUs/Task=2", "gpu:toy:1", "Licenses=simulator:2"},
		{"Partition=grace", "NumNodes=2", "CPUs/Task=1"},
	} {
		for _, want := range append(own, shared...) {
			if !strings.Contains(parts[i], want) {
				t.Errorf("the part %d lacks %s:\n%s", i, want, parts[i])
			}
		}
	}
	if strings.Contains(parts[1], "gpu") || !regexp.MustCompile(`MinMemoryNode=1[345]\d\dM`).MatchString(parts[1]) {
		t.Errorf("the actor nodes hold a GPU, or lack the extra memory:\n%s", parts[1])
	}

	write(t, c.path(awkward), "open")
	c.run("impala", c.launchArgs("sweep", "--seeds", "7,8", "--partition", "requeue", "--time", "1h")...)
	for _, seed := range []string{"7", "8"} {
		dir := filepath.Join(c.dir, "sweep", "seed-"+seed)
		job{cluster: c, id: strings.TrimSpace(read(dir, "job.id")), folder: dir}.awaitEnd("COMPLETED", "0")
		if !regexp.MustCompile(`(?m)^seed += ` + seed + `$`).MatchString(read(dir, "config.hcl")) {
			t.Errorf("the run in %s has another seed", dir)
		}
	}
}

func TestALineBreakCannotEndADirective(t *testing.T) {
	s := newSite(t)
	for _, flag := range []string{"--name", "--partition", "--actor-partition", "--account", "--directive"} {
		s.refuses(flag+`: sbatch cannot read "\n"`, "impala", "launch", "slurm", "-c", "cartpole.hcl", "--dry-run", flag, "qos=a\nls")
	}
}
