package python

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/testkit"
)

// withoutFlock makes that call fail as it does on some mounts of Lustre, for the calling goroutine and what it starts.
func withoutFlock() error {
	runtime.LockOSThread() // The thread ends with the goroutine.
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FLOCK, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
		return errno
	}
	return nil
}

func TestWithNoLocksRunsThatStartTogetherEachGetAnEnvironment(t *testing.T) {
	ctx, log := machine(t)
	stem, err := toy.folder()
	testkit.Must(t, err)
	testkit.Must(t, os.MkdirAll(filepath.Join(stem+"-1", "bin"), 0o755)) // what a killed installation left
	from := testkit.Wheels(t, "impala_toy", "1.10", map[string]string{"impala_toy.py": ""})
	var runs sync.WaitGroup
	for range 2 {
		runs.Go(func() {
			var python Interpreter
			err := withoutFlock()
			if err == nil {
				python, err = toy.Private(ctx, from)
			}
			if err == nil {
				err = python.command("import impala_toy").Run()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	log.Reset()
	expect(t, filepath.Join(stem+"-1", "bin", "python"))(toy.Private(ctx, ""))
	if _, err := os.Readlink(stem + "-1"); err != nil || log.Len() > 0 {
		t.Errorf("it was made under a lock, or again: %v\n%s", err, log)
	}
}
