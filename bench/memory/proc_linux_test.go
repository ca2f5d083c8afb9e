package memory

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"math/bits"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/impala/impala/internal/proc/guard"
)

// reading is the PSS that a tree of processes has when nothing else runs: its private pages, and each
// page of a file or of shared memory once. The kernel's own sum is lower whenever another program uses
// the same library, and is wrong if a process maps or drops shared pages while another is being read.
type reading struct {
	guard.Roles
	files        int // This part is pages of files, which the kernel may drop at any time.
	largestActor int // This is the most private memory in one actor's process.
	processes    []process
}

type process struct {
	dir   string
	depth int // It is 0 for the root, and for the further learners that it starts.
}

// readFile returns "" once the process has exited.
func (p process) readFile(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(text)
}

// readSize returns the bytes on a line such as "RssAnon: 12 kB".
func (p process) readSize(file, key string) (bytes int) {
	_, rest, _ := strings.Cut(p.readFile(file), "\n"+key+":")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

// inVfork reports whether a process is between vfork and exec, when its memory is its parent's. Go starts
// processes so. What Python forks and goes on to use has the same flag, but memory of its own.
func (p process) inVfork() bool {
	const forkedWithoutExec = 0x40
	stat := p.readFile("stat")
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	if len(fields) < 7 {
		return true
	}
	flags, _ := strconv.Atoi(fields[6])
	return flags&forkedWithoutExec != 0 && !strings.Contains(stat, "(python")
}

// processTree returns a process and its descendants, each after its parent.
func processTree(root int) []process {
	all := []process{{dir: fmt.Sprint("/proc/", root)}}
	for i := 0; i < len(all); i++ {
		threads, _ := os.ReadDir(all[i].dir + "/task")
		for _, thread := range threads {
			for pid := range strings.FieldsSeq(all[i].readFile("task/" + thread.Name() + "/children")) {
				child := process{dir: "/proc/" + pid, depth: all[i].depth + 1}
				if strings.Contains(child.readFile("cmdline"), "learner-process") {
					child.depth = 0
				}
				all = append(all, child)
			}
		}
	}
	return all
}

// mappedFile is a file or a segment of shared memory, with a bit for each page that is resident in some process.
type mappedFile struct {
	path  string
	pages big.Int
	depth int // This is the depth of the first process that maps it.
}

// addMappedPages adds the pages that are resident in a process to files, whose key is a device and an inode.
func (p process) addMappedPages(files map[string]*mappedFile) {
	const present, notPrivate = 1 << 63, 1 << 61
	pagemap, err := os.Open(p.dir + "/pagemap")
	if err != nil {
		return
	}
	defer pagemap.Close()
	page := os.Getpagesize()
	for line := range strings.Lines(p.readFile("maps")) {
		var from, to, offset int
		var permissions, device, inode, path string
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &from, &to, &permissions, &offset, &device, &inode, &path)
		if err != nil || inode == "0" {
			continue
		}
		file := files[device+inode]
		if file == nil {
			file = &mappedFile{path: path, depth: p.depth}
			files[device+inode] = file
		}
		entries := make([]byte, 8*(to-from)/page)
		n, _ := pagemap.ReadAt(entries, int64(8*(from/page)))
		words := make([]big.Word, n/8/bits.UintSize+1)
		for i := range n / 8 {
			if binary.NativeEndian.Uint64(entries[8*i:])&(present|notPrivate) == present|notPrivate {
				words[i/bits.UintSize] |= 1 << (i % bits.UintSize)
			}
		}
		resident := new(big.Int).SetBits(words)
		file.pages.Or(&file.pages, resident.Lsh(resident, uint(offset/page)))
	}
}

// addUnmappedFiles notes the size of each memfd that a process has open, unless a tree's mappings have it.
func (p process) addUnmappedFiles(mapped map[string]*mappedFile, sizes map[uint64]int) {
	links, _ := filepath.Glob(p.dir + "/fd/*")
	for _, link := range links {
		var stat unix.Stat_t
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "/memfd:") && unix.Stat(link, &stat) == nil {
			if key := fmt.Sprintf("%02x:%02x%d", unix.Major(stat.Dev), unix.Minor(stat.Dev), stat.Ino); mapped[key] == nil {
				sizes[stat.Ino] = int(stat.Blocks) * 512
			}
		}
	}
}

func readMemory(root int) (r reading) {
	files := map[string]*mappedFile{}
	for _, p := range processTree(root) {
		if p.inVfork() {
			continue
		}
		r.processes = append(r.processes, p)
		p.addMappedPages(files)
		private := p.readSize("status", "RssAnon")
		switch p.depth {
		case 0:
			r.Learner += private
		case 1:
			r.Actors += private
			r.largestActor = max(r.largestActor, private)
		default:
			r.Workers += private
		}
	}
	unmapped := map[uint64]int{}
	for _, p := range r.processes {
		if p.depth >= 2 {
			p.addUnmappedFiles(files, unmapped)
		}
	}
	for _, bytes := range unmapped {
		r.Workers += bytes
	}
	for _, file := range files {
		bytes := 0
		for _, word := range file.pages.Bits() {
			bytes += bits.OnesCount(uint(word)) * os.Getpagesize()
		}
		if !strings.HasPrefix(file.path, "/memfd:") {
			r.files += bytes
		}
		if file.depth < 2 {
			r.Shared += bytes
		} else {
			r.Workers += bytes
		}
	}
	return r
}

// kernelPSS is the kernel's own sum over the processes of a reading.
func (r reading) kernelPSS() (bytes int) {
	for _, p := range r.processes {
		bytes += p.readSize("smaps_rollup", "Pss")
	}
	return bytes
}

func (r reading) openFiles() (n int) {
	for _, p := range r.processes {
		files, _ := os.ReadDir(p.dir + "/fd")
		n += len(files)
	}
	return n
}
