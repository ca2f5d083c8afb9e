package plan

import (
	"fmt"

	"github.com/impala/impala/internal/base/arena"
	"github.com/impala/impala/internal/proc/guard"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run"
)

// Playing returns the budget of a command that steps so many vectors of envs in its own process, and has ownBytes of buffers.
func Playing(spec *run.Spec, vectors, envsEach, ownBytes int) guard.Budget {
	memory, limit := spec.Config.Memory, spec.Host.Memory
	if memory.Limit > 0 && int(memory.Limit) < limit.Bytes {
		limit = host.Limit{Bytes: int(memory.Limit), Source: "memory.limit"}
	}
	planned := guard.Roles{Actors: arena.Sum(ownerRuntimeBytes, ownBytes), Workers: min(spec.Env.Spec.LibraryBytes, arena.Huge), Shared: programBytes}
	role := &planned.Actors
	if spec.Env.Spec.Workers {
		role = &planned.Workers
	}
	*role = arena.Sum(*role, arena.Product(vectors, spec.Env.Bytes(envsEach)))
	return guard.Budget{Planned: planned, Actors: 1, Limit: limit, Margin: int(memory.Margin), EnvsAreHere: true}
}

// CheckPlaying refuses such a budget if it is over its limit. what are its envs.
func CheckPlaying(spec *run.Spec, b guard.Budget, what string) error {
	if b.Planned.Total() <= b.Limit.Bytes {
		return nil
	}
	return spec.Config.Problem("memory.limit", fmt.Sprintf("%s needs %s, but %s allows %s", what, arena.Size(b.Planned.Total()), b.Limit.Source, arena.Size(b.Limit.Bytes)))
}
