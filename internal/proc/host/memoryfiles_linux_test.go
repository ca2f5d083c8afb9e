package host

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/testkit"
)

// holder starts a process that runs a script and then waits, with its files open.
func holder(t *testing.T, folder, script string) (pid int, end func()) {
	cmd := exec.Command("sh", "-c", script+"; echo; read end")
	cmd.Dir = folder
	input, err := cmd.StdinPipe()
	testkit.Must(t, err)
	output, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	bufio.NewScanner(output).Scan()
	end = func() { _, _ = input.Close(), cmd.Wait() }
	t.Cleanup(end)
	return cmd.Process.Pid, end
}

func TestOnlyAFileThatIsCertainlyABranchsIsRemoved(t *testing.T) {
	folder := t.TempDir()
	write := func(name string) {
		testkit.Must(t, os.WriteFile(filepath.Join(folder, name), make([]byte, 64<<10), 0o600))
	}
	write("earlier")
	files := NewMemoryFiles(folder)
	testkit.Must(t, os.Mkdir(filepath.Join(folder, "results"), 0o700))
	for _, name := range []string{"own", "read", "of-two", "a-strangers", "taken-over", "results/log"} {
		write(name)
	}
	first, end := holder(t, folder, "exec 3>>own 4<read 5>>of-two 6>>a-strangers 7>>taken-over 8>>results/log 9>>earlier")
	second, _ := holder(t, folder, "exec 3>>of-two")
	_, endStranger := holder(t, folder, "exec 3>>a-strangers")

	bytes := files.Poll([]Process{{PID: first, Branch: 1}, {PID: second, Branch: 2}})
	if bytes[1] != 3*64<<10 || bytes[0] != 2*64<<10 || bytes[2] != 0 {
		t.Errorf("the branches have %v", bytes)
	}
	holder(t, folder, "exec 3<taken-over")
	end()
	endStranger()
	files.Remove(1)
	left, _ := filepath.Glob(filepath.Join(folder, "*"))
	if _, err := os.Stat(filepath.Join(folder, "own")); err == nil || len(left) != 6 {
		t.Errorf("these are left: %v", left)
	}
	if _, err := os.Stat(filepath.Join(folder, "results", "log")); err != nil {
		t.Error(err)
	}
}

func TestClosedFilesCountOnlyAsFarAsTheTreeHasWrittenMeanwhile(t *testing.T) {
	folder := t.TempDir()
	files := NewMemoryFiles(folder)
	pid, _ := holder(t, folder, fmt.Sprintf("printf %%%dd 0 >ours; printf %%999999d 0 >/dev/null", 64<<10))
	tree := []Process{{PID: pid, Branch: pid}}
	before := files.Poll(tree)[0]
	testkit.Must(t, os.WriteFile(filepath.Join(folder, "theirs"), make([]byte, 1<<20), 0o600))
	if after := files.Poll(tree)[0]; before != 64<<10 || after != before {
		t.Errorf("it counts %d bytes, and then %d", before, after)
	}
}

func TestAMappingOfAnEarlierFileIsOnlyBorrowed(t *testing.T) {
	const bytes = 1 << 20
	path := filepath.Join(t.TempDir(), "dataset")
	testkit.Must(t, os.WriteFile(path, make([]byte, bytes), 0o600))
	files := NewMemoryFiles(filepath.Dir(path))
	file, err := os.Open(path)
	testkit.Must(t, err)
	defer file.Close()
	mapping, err := unix.Mmap(int(file.Fd()), 0, bytes, unix.PROT_READ, unix.MAP_SHARED)
	testkit.Must(t, err)
	files.Poll([]Process{{PID: os.Getpid(), Branch: 1}})
	testkit.Must(t, unix.Munmap(mapping))
	if got := files.Borrowed(os.Getpid()); got != bytes {
		t.Errorf("it has borrowed %d bytes", got)
	}
}
