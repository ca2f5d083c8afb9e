package host

import "fmt"

// shareVariable holds a Share, so that all processes of a run see the same.
const shareVariable = "IMPALA_SHARE"

// Share is the part of a host that one of several runs has been given. CPUs and MemoryLimit keep to it.
type Share struct{ CPUs, Bytes int }

// Variable returns the entry of an environment that gives a process this share.
func (s Share) Variable() string { return fmt.Sprintf("%s=%d,%d", shareVariable, s.CPUs, s.Bytes) }

// ownShare is zero for a process that has been given none.
func ownShare(getenv func(string) string) (s Share) {
	_, _ = fmt.Sscanf(getenv(shareVariable), "%d,%d", &s.CPUs, &s.Bytes)
	return s
}
