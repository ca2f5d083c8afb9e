// Package pathlist reads lists of paths that are written as PATH is, although a name may have a colon.
package pathlist

import (
	"os"
	"path/filepath"
	"strings"
)

// maxPieces bounds the search for one path. A folder that is named by a time of day has three.
const maxPieces = 16

// Split cuts a list at its colons, but for those within a path that exists: by itself, or relative to one of some folders.
func Split(list string, folders ...string) (paths []string) {
	for pieces := filepath.SplitList(list); len(pieces) > 0; {
		n := min(len(pieces), maxPieces)
		for n > 1 && !exists(join(pieces[:n]), folders) {
			n--
		}
		paths, pieces = append(paths, join(pieces[:n])), pieces[n:]
	}
	return paths
}

func join(pieces []string) string { return strings.Join(pieces, string(filepath.ListSeparator)) }

func exists(path string, folders []string) bool {
	for _, folder := range append(folders, "") {
		if _, err := os.Stat(filepath.Join(folder, path)); err == nil {
			return true
		}
	}
	return false
}
