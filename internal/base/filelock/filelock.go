// Package filelock recognises file systems that have no locks, as some on clusters are mounted.
package filelock

import (
	"errors"
	"syscall"
)

// Unsupported reports whether an attempt to lock has failed for that reason.
func Unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK)
}
