package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/impala/impala/configs"
	"github.com/impala/impala/internal/base/suggest"
	"github.com/impala/impala/internal/config"
	"github.com/impala/impala/internal/config/hclbind"
	"github.com/impala/impala/internal/store/runfolder"
)

func completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish"}
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes commands, configs, settings and runs",
		Example: `  source <(impala completion bash)   # in ~/.bashrc; it needs the package bash-completion
  source <(impala completion zsh)    # in ~/.zshrc, after compinit
  impala completion fish > ~/.config/fish/completions/impala.fish`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			// A user's own program has a name of its own.
			program := &cobra.Command{Use: filepath.Base(os.Args[0])}
			out := cmd.OutOrStdout()
			switch args[0] {
			case "bash":
				return program.GenBashCompletionV2(out, true)
			case "zsh":
				return program.GenZshCompletion(out)
			case "fish":
				return program.GenFishCompletion(out, true)
			}
			return fmt.Errorf("unknown shell %q; %s", args[0], suggest.Hint(args[0], shells))
		},
	}
}

// addCompletions goes by the names of flags and arguments, which mean the same in every command.
func addCompletions(cmd *cobra.Command) {
	byFlag := map[string]cobra.CompletionFunc{
		"config": completeConfig,
		"set":    completeSetting,
		"vary":   completeSetting,
		"wheels": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	if cmd.Flags().Lookup("resume") != nil {
		byFlag["out"] = completeRun
	}
	for name, complete := range byFlag {
		if cmd.Flags().Lookup(name) != nil {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
		}
	}
	if strings.HasPrefix(cmd.Use, cmd.Name()+" DIR") {
		cmd.ValidArgsFunction = completeRun
	} else if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func shippedConfigs(typed string) (found []string) {
	for _, name := range configs.Names() {
		if strings.HasPrefix(name, typed) {
			found = append(found, cobra.CompletionWithDesc(name, configs.Summary(name)))
		}
	}
	return found
}

// completeConfig offers the shipped configs, and the configs and folders here. Other paths are left to the shell.
func completeConfig(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	found := shippedConfigs(typed)
	if len(found) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !strings.HasPrefix(name, typed) || name[0] == '.':
		case entry.IsDir():
			found = append(found, name+"/")
		case filepath.Ext(name) == ".hcl": // it comes before a shipped config of its name
			found = append(slices.DeleteFunc(found, func(f string) bool { return strings.HasPrefix(f, name+"\t") }), name)
		}
	}
	return found, cobra.ShellCompDirectiveNoFileComp
}

// completeSetting offers the keys that suit the config and the overrides so far, and then their values.
func completeSetting(cmd *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
	labels := map[string]string{}
	if path, err := cmd.Flags().GetString("config"); err == nil {
		source, _ := (&configFlags{path: path}).source(hclog.WithContext(cmd.Context(), hclog.NewNullLogger()))
		written, _ := hclbind.Written(source) // without them, the keys of every kind are offered
		maps.Copy(labels, written)
	}
	overrides, _ := cmd.Flags().GetStringArray("set")
	for _, override := range overrides {
		key, value, _ := strings.Cut(override, "=")
		labels[key] = value
	}

	directive := cobra.ShellCompDirectiveNoFileComp
	assigns := strings.Contains(typed, "=")
	for _, key := range config.Keys(labels) {
		values := key.Choices
		if !assigns {
			values = []string{""}
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		for _, value := range values {
			if word := key.Name + "=" + value; strings.HasPrefix(word, typed) {
				found = append(found, word)
			}
		}
	}
	return found, directive
}

// completeRun offers the runs in the folder that has been typed, and those below runs/. Where none
// matches, the shell offers its files.
func completeRun(_ *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
	dir, _ := filepath.Split(typed)
	for _, run := range slices.Concat(runfolder.Find(filepath.Clean(dir), 1), runfolder.Find("runs", 2)) {
		if strings.HasPrefix(run, typed) && run != "." && !slices.Contains(found, run) {
			found = append(found, run)
		}
	}
	return found, cobra.ShellCompDirectiveDefault
}
