// Package cli is the command line: its commands, their output and the exit status.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/internal/cli/plot"
	"github.com/impala/impala/internal/cli/progress"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/proc/child"
	"github.com/impala/impala/internal/proc/host"
	"github.com/impala/impala/internal/run/actors"
	"github.com/impala/impala/internal/run/eval"
	"github.com/impala/impala/internal/run/saved"
	"github.com/impala/impala/internal/run/train"
	"github.com/impala/impala/internal/run/version"
	"github.com/impala/impala/internal/store/runfolder"
)

// These are the exit statuses. After a signal the status is signalled plus the signal's number.
const (
	finished  = 0
	failed    = 1
	badUsage  = 2
	signalled = 128
)

// Main runs the command in args, and returns the exit status. It is the last thing that a process does.
func Main(args []string) int {
	log := openLogs(logFormatIn(args))
	defer log.outlet.Flush()
	if err := host.CheckRoom(host.Room{OwnThreads: host.ProcessThreads}); err != nil {
		log.fail(fmt.Errorf("this host: %w", err), badUsage, "")
		return badUsage
	}
	root := rootCommand(log.display)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(hclog.WithContext(context.Background(), log.Logger))
	log.drain()
	if err == nil {
		return finished
	}
	if signal, ok := errors.AsType[signalError](err); ok {
		return signal.status()
	}
	if _, began := errors.AsType[actionError](err); !began {
		log.fail(err, badUsage, fmt.Sprintf("Run '%s --help' for usage.\n", command.CommandPath()))
		return badUsage
	}
	status := failed
	if isMistake(err) {
		status = badUsage
	}
	log.fail(err, status, "")
	return status
}

// isMistake reports whether a command's work failed because of what it was asked to do.
func isMistake(err error) bool {
	_, badConfig := errors.AsType[config.Problems](err)
	return badConfig || slices.ContainsFunc([]error{runfolder.ErrHoldsRun, runfolder.ErrInUse, saved.ErrNoCheckpoint, plot.ErrNoRun},
		func(mistake error) bool { return errors.Is(err, mistake) })
}

func rootCommand(display *progress.Display) *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "impala",
		Short: "IMPALA reinforcement learning that states its memory before the run, and keeps to it",
		Example: `  impala train -c cartpole.hcl --out runs/first   # needs nothing installed
  impala eval runs/first
  impala plot runs/first
  impala init                                     # lists the other configs`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				return printBuild(cmd.OutOrStdout(), version.Current())
			}
			return cmd.Help()
		},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().BoolVar(&showVersion, "version", false, "the same as the command version")
	registerLogFormat(root)

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Train", initCommand(), checkCommand(), planCommand(), trainCommand(display), sweepCommand(display), benchCommand())
	group("Use a run", evalCommand(), plotCommand(), exportCommand())
	group("Train on several hosts", actorCommand(), learnerCommand(), launchCommand())
	group("Set up", setupCommand(), doctorCommand(), versionCommand(), completionCommand())
	root.SetHelpCommandGroupID("Set up")
	root.AddCommand(processCommand(actors.Command, actors.Main), processCommand(train.Command, train.Main), processCommand(eval.Command, eval.Main))
	addCompletions(root)
	return root
}

// actionError is an error from a command's work, as opposed to one in how it was called.
type actionError struct{ error }

func (e actionError) Unwrap() error { return e.error }

// action makes a command of work that stops cleanly on a signal, and leaves no process behind.
func action(work func(ctx context.Context, out io.Writer, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, release := untilSignal(cmd.Context())
		defer release()
		// Go would end a crash with the status 2, which a scheduler takes for a mistake that no retry can mend.
		debug.SetTraceback("crash")
		child.Adopt()
		defer child.EndOrphans()
		if err := work(ctx, interruptible{ctx: ctx, out: cmd.OutOrStdout()}, args); err != nil {
			return actionError{err}
		}
		return nil
	}
}

// processCommand is for a process that a run starts. It leaves signals to that: an actor that is sent one exits, and is
// started again.
func processCommand(name string, main func(context.Context, io.Reader) error) *cobra.Command {
	return &cobra.Command{
		Use:    name,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The learner puts the time before each line that the process prints.
			log := hclog.New(&hclog.LoggerOptions{DisableTime: true})
			if err := main(hclog.WithContext(cmd.Context(), log), os.Stdin); err != nil {
				return actionError{err}
			}
			return nil
		},
	}
}

func printJSON(out io.Writer, v any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
