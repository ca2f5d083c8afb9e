package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// fileID tells a file from all others, whatever its name.
type fileID struct{ device, inode uint64 }

// fileStat is what matters of a file in memory.
type fileStat struct {
	fileID
	bytes        int // that it takes, which for a sparse file is less than its length
	named, isOwn bool
}

func statOf(info fs.FileInfo) fileStat {
	s := info.Sys().(*syscall.Stat_t)
	id := fileID{device: uint64(s.Dev), inode: s.Ino} //nolint:unconvert // macOS has a narrower type.
	return fileStat{fileID: id, bytes: int(s.Blocks) * 512, named: s.Nlink > 0, isOwn: int(s.Uid) == os.Geteuid()}
}

// holding is how a process holds a file.
type holding struct {
	writable     bool
	named        bool // It is mapped by a name that it still has.
	mappedBytes  int
	unnamedBytes int // of one that is open, and has no name
}

// holdings returns the files in a folder that a process has open or mapped, and its memfds but for this program's own.
// It has none for a process that this one may not inspect.
func holdings(pid int, folder string) map[fileID]holding {
	held := map[fileID]holding{}
	matters := func(path string) bool {
		return strings.HasPrefix(path, folder+"/") || strings.HasPrefix(path, "/memfd:") && !strings.HasPrefix(path, "/memfd:impala")
	}
	descriptors := filepath.Join(procfs.DefaultMountPoint, strconv.Itoa(pid), "fd")
	entries, _ := os.ReadDir(descriptors)
	for _, entry := range entries {
		link := filepath.Join(descriptors, entry.Name())
		if target, _ := os.Readlink(link); !matters(target) {
			continue
		}
		info, errOfFile := os.Stat(link)
		access, errOfLink := os.Lstat(link) // whose mode is that with which the file was opened
		if errOfFile != nil || errOfLink != nil {
			continue
		}
		stat := statOf(info)
		h := holding{writable: held[stat.fileID].writable || access.Mode()&0o200 != 0}
		if !stat.named {
			h.unnamedBytes = stat.bytes
		}
		held[stat.fileID] = h
	}
	process, err := procfs.NewProc(pid)
	if err != nil {
		return held
	}
	mappings, _ := process.ProcMaps()
	for _, m := range mappings {
		if matters(m.Pathname) {
			id := fileID{device: m.Dev, inode: m.Inode}
			h := held[id]
			h.mappedBytes, h.writable = h.mappedBytes+int(m.EndAddr-m.StartAddr), h.writable || m.Perms.Write && m.Perms.Shared
			h.named = !strings.HasSuffix(m.Pathname, " (deleted)")
			held[id] = h
		}
	}
	return held
}

// heldOutside returns the files in a folder that any process outside a tree holds, as far as this one may see.
func heldOutside(tree []Process, folder string) map[fileID]bool {
	held := map[fileID]bool{}
	all, _ := procfs.AllProcs()
	for _, process := range all {
		if slices.ContainsFunc(tree, func(p Process) bool { return p.PID == process.PID }) {
			continue
		}
		for id := range holdings(process.PID, folder) {
			held[id] = true
		}
	}
	return held
}

// writtenBytes returns how much a process has written to any descriptor.
func writtenBytes(pid int) int {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	counters, _ := process.IO()
	return int(counters.WChar)
}
