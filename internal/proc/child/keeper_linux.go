package child

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/impala/impala/internal/proc/host"
)

// A keeper is a small process between a child and its parent. It adopts all that the child starts, and ends that when
// the child or the parent has ended, however they did. It has a process group of its own, and neither its name nor its
// command line mentions this program, so that what kills the others by those leaves it to clean up.

// keeperVariable holds a keeper's orders.
const keeperVariable = "IMPALA_KEEPER"

// forceSignal has a keeper kill its child.
const forceSignal = syscall.SIGALRM

// orders are the command that a keeper runs. It inherits the command's Files, and then a pipe for its reports.
type orders struct {
	Parent, Files int
	Path          string
	Args          []string
}

// report is sent once when the command has started or failed to, and once when it and all its descendants have ended.
type report struct {
	PID    int
	Errno  syscall.Errno
	Status syscall.WaitStatus
}

// Any program that can start a keeper can be one. It never gets to initialise most of its packages, whose memory would
// be several times its own.
func init() {
	if text, isKeeper := os.LookupEnv(keeperVariable); isKeeper {
		if err := keep(text); err != nil {
			fmt.Fprintln(os.Stderr, "the keeper of a worker has failed:", err)
			os.Exit(1)
		}
		syscall.Exit(0) // os.Exit would wait a second under the race detector.
	}
}

// keeper is the parent's end of one.
type keeper struct {
	path             string // of the command
	pipe, keepersEnd *os.File
	reports          *gob.Decoder
}

// insertKeeper changes cmd so that it starts a keeper, which starts what cmd did.
func insertKeeper(cmd *exec.Cmd) (k *keeper, err error) {
	var text bytes.Buffer
	if err := gob.NewEncoder(&text).Encode(orders{Parent: os.Getpid(), Files: len(cmd.ExtraFiles), Path: cmd.Path, Args: cmd.Args}); err != nil {
		return nil, err
	}
	k = &keeper{path: cmd.Path}
	if cmd.Path, err = host.Self(); err != nil {
		return nil, err
	}
	if k.pipe, k.keepersEnd, err = os.Pipe(); err != nil {
		return nil, err
	}
	k.reports = gob.NewDecoder(k.pipe)
	cmd.Args = []string{host.KeeperName}
	cmd.Env = append(cmd.Environ(), keeperVariable+"="+base64.StdEncoding.EncodeToString(text.Bytes()))
	cmd.ExtraFiles = append(cmd.ExtraFiles, k.keepersEnd)
	dieWithParent(cmd.SysProcAttr, true)
	return k, nil
}

// awaitStart returns the command's pid.
func (k *keeper) awaitStart() (pid int, err error) {
	_ = k.keepersEnd.Close() // The keeper has its own descriptor.
	var r report
	if err := k.reports.Decode(&r); err != nil {
		return 0, fmt.Errorf("start a keeper for %s: %w", k.path, err)
	}
	if r.Errno != 0 {
		return 0, &os.PathError{Op: "fork/exec", Path: k.path, Err: r.Errno}
	}
	return r.PID, nil
}

// result returns how the command has ended or, if the keeper was itself killed, the keeper's own error.
func (k *keeper) result(own error) error {
	defer k.pipe.Close()
	var r report
	switch {
	case k.reports.Decode(&r) != nil:
		return own
	case r.Status == 0:
		return nil
	}
	return statusError{r.Status}
}

// keep is the whole life of a keeper.
func keep(encoded string) error {
	runtime.GOMAXPROCS(1)
	host.NameProcess(host.KeeperName)
	var o orders
	if err := gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))).Decode(&o); err != nil {
		return errors.Join(err, errors.New("unset "+keeperVariable))
	}
	_ = os.Unsetenv(keeperVariable) // It fails only for a bad name.
	files := make([]uintptr, standardFiles+o.Files)
	for i := range files {
		files[i] = uintptr(i)
	}
	syscall.CloseOnExec(len(files))
	reports := gob.NewEncoder(os.NewFile(uintptr(len(files)), "reports"))

	Adopt()
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, append(StopSignals(), forceSignal, syscall.SIGCONT)...)
	pid, err := syscall.ForkExec(o.Path, o.Args, &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}})
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return reports.Encode(report{Errno: errno})
	}
	_ = syscall.Setpgid(0, 0) // The command stays in the parent's group, with the terminal's signals.
	for descriptor := standardFiles; descriptor < len(files); descriptor++ {
		_ = syscall.Close(descriptor)
	}
	_ = os.Stdin.Close()
	command, _ := os.FindProcess(pid) // It always succeeds on Linux.
	go passOn(signals, command, o.Parent)

	_ = reports.Encode(report{PID: pid}) // A parent that has died is noticed above.
	status := awaitReapingOthers(pid)
	EndOrphans()
	_ = reports.Encode(report{Status: status})
	return nil
}

// passOn gives the command each signal that asks it to stop. It kills it when the parent says so, or has died.
func passOn(signals <-chan os.Signal, command *os.Process, parent int) {
	for s := os.Signal(syscall.SIGCONT); s != forceSignal && os.Getppid() == parent; s = <-signals {
		if s != syscall.SIGCONT {
			_ = command.Signal(s) // It may have ended.
		}
	}
	_ = command.Kill()
}

func awaitReapingOthers(pid int) (status syscall.WaitStatus) {
	for {
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || errors.Is(err, syscall.ECHILD) {
			return status
		}
	}
}
