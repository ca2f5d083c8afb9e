package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// SharedMemoryFolder has Linux's POSIX shared memory, and any other files that are kept there take memory too.
const SharedMemoryFolder = "/dev/shm"

// MemoryFiles follows the files in memory that the branches of a process tree make. Unless it is mapped, such a file is
// in no process's resident set, and it can outlive them all. The kernel does not say who has made one, so that is
// inferred from who holds it when it is first seen.
type MemoryFiles struct {
	folder  string
	earlier map[string]bool // the names that the folder had at the start
	files   map[fileID]*memoryFile
	changed time.Time // the folder, as of the last poll

	written  map[int]int // the bytes that each process had written at the last poll
	borrowed map[int]int
	// These are the bytes of the files of unknown origin, and those of them that the tree may have written.
	unknown, perhapsOurs int
}

// origin is what is known of who has made a file.
type origin int

const (
	unknown  origin = iota // Nobody held it.
	oneOfUs                // One branch has held it for writing, and no other at all.
	several                // Several branches have held it, or one only for reading.
	stranger               // Another process held it.
)

type memoryFile struct {
	path   string
	bytes  int
	origin origin
	branch int // for oneOfUs
}

// NewMemoryFiles follows the files of this user that appear in a folder from now on.
func NewMemoryFiles(folder string) *MemoryFiles {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil { // as /proc names it
		folder = resolved
	}
	m := &MemoryFiles{folder: folder, earlier: map[string]bool{}, files: map[fileID]*memoryFile{}}
	entries, _ := os.ReadDir(folder) // A system may have none.
	for _, entry := range entries {
		m.earlier[entry.Name()] = true
	}
	return m
}

// Poll returns the bytes of the files that no process of a tree maps, by the Branch that holds them or has made them.
// Those that are no single branch's are under 0.
func (m *MemoryFiles) Poll(tree []Process) map[int]int {
	fresh := m.list()
	m.findStrangers(fresh, tree)
	m.borrowed = map[int]int{}
	bytes, mapped := map[int]int{}, map[fileID]bool{}
	unnamed := map[fileID]memoryFile{}
	for _, p := range tree {
		if p.Branch == 0 {
			continue
		}
		for id, h := range holdings(p.PID, m.folder) {
			mapped[id] = mapped[id] || h.mappedBytes > 0
			f := m.files[id]
			if f != nil {
				f.noteHolder(p.Branch, fresh[id] && h.writable)
			} else if h.unnamedBytes > 0 {
				unnamed[id] = memoryFile{bytes: h.unnamedBytes, branch: p.Branch}
			}
			if h.named && (f == nil || f.origin != oneOfUs) {
				m.borrowed[p.PID] += h.mappedBytes
			}
		}
	}

	for id, f := range unnamed {
		if !mapped[id] {
			bytes[f.branch] += f.bytes
		}
	}
	ofUnknown := 0
	for id, f := range m.files {
		switch {
		case mapped[id] || f.origin == stranger:
		case f.origin == unknown:
			ofUnknown += f.bytes
		default:
			bytes[f.branch] += f.bytes
		}
	}
	// A file that was closed at once may be anybody's, but the tree cannot have added more to those than it has written.
	added := min(max(ofUnknown-m.unknown, 0), m.writtenBy(tree))
	m.unknown, m.perhapsOurs = ofUnknown, min(m.perhapsOurs+added, ofUnknown)
	if m.perhapsOurs > 0 {
		bytes[0] += m.perhapsOurs
	}
	return bytes
}

// Borrowed returns how much a process has mapped of files that are not its branch's own, as of the last poll. Its
// resident set grows as it reads those, although it takes no memory.
func (m *MemoryFiles) Borrowed(pid int) int { return m.borrowed[pid] }

// Changed reports whether a name has come or gone since the last poll.
func (m *MemoryFiles) Changed() bool { return !m.modified().Equal(m.changed) }

func (m *MemoryFiles) modified() time.Time {
	info, err := os.Stat(m.folder)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Follows reports whether some branch has made a file that is still there.
func (m *MemoryFiles) Follows() bool {
	for _, f := range m.files {
		if f.origin == oneOfUs {
			return true
		}
	}
	return false
}

// list brings the files up to date, and returns those that are new.
func (m *MemoryFiles) list() (fresh map[fileID]bool) {
	m.changed = m.modified()
	fresh, present := map[fileID]bool{}, map[fileID]*memoryFile{}
	entries, _ := os.ReadDir(m.folder)
	earlier := map[string]bool{}
	for _, top := range entries {
		if m.earlier[top.Name()] {
			earlier[top.Name()] = true
			continue
		}
		_ = filepath.WalkDir(filepath.Join(m.folder, top.Name()), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil //nolint:nilerr // What cannot be read is another user's, or has gone.
			}
			if info, err := entry.Info(); err == nil && statOf(info).isOwn {
				stat := statOf(info)
				f := m.files[stat.fileID]
				if f == nil {
					f, fresh[stat.fileID] = &memoryFile{}, true
				}
				f.path, f.bytes = path, stat.bytes
				present[stat.fileID] = f
			}
			return nil
		})
	}
	m.files, m.earlier = present, earlier
	return fresh
}

func (f *memoryFile) noteHolder(branch int, hasMadeIt bool) {
	switch {
	case f.origin == unknown && hasMadeIt:
		f.origin, f.branch = oneOfUs, branch
	case f.origin == unknown, f.origin == oneOfUs && f.branch != branch:
		f.origin, f.branch = several, 0
	}
}

// findStrangers looks at all other processes, but only if there are new files.
func (m *MemoryFiles) findStrangers(fresh map[fileID]bool, tree []Process) {
	if len(fresh) == 0 {
		return
	}
	for id := range heldOutside(tree, m.folder) {
		if fresh[id] {
			m.files[id].origin = stranger
		}
	}
}

// writtenBy returns the bytes that the branches have written since the last poll.
func (m *MemoryFiles) writtenBy(tree []Process) (bytes int) {
	written := map[int]int{}
	for _, p := range tree {
		if p.Branch != 0 {
			written[p.PID] = writtenBytes(p.PID)
			bytes += max(written[p.PID]-m.written[p.PID], 0)
		}
	}
	m.written = written
	return bytes
}

// Remove deletes what a branch that has ended has made and no process holds, and returns how much that was. It spares
// what is in a folder below, which may be somebody's results.
func (m *MemoryFiles) Remove(branch int) (files, bytes int) {
	var held map[fileID]bool
	for id, f := range m.files {
		if f.origin != oneOfUs || f.branch != branch {
			continue
		}
		f.origin, f.branch = several, 0 // Another process may get the branch's pid.
		if held == nil {
			held = heldOutside(nil, m.folder)
		}
		info, err := os.Lstat(f.path)
		if err == nil && statOf(info).fileID == id && !held[id] && filepath.Dir(f.path) == m.folder && os.Remove(f.path) == nil {
			files, bytes = files+1, bytes+statOf(info).bytes
		}
	}
	return files, bytes
}
