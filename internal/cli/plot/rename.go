package plot

import (
	"slices"
	"strconv"
	"strings"
)

// renamer applies the rules of --label, each of which is OLD=NEW. Both sides may have a "=" of their own, so a rule
// is read against each name that the figure has.
type renamer struct {
	rules []string
	used  []string // These rules have renamed something.
	names []string // These could have been renamed.
}

// rename returns the name itself if no rule is for it.
func (r *renamer) rename(name string) string {
	if !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
	for _, rule := range r.rules {
		if renamed, ok := strings.CutPrefix(rule, name+"="); ok {
			r.used = append(r.used, rule)
			return renamed
		}
	}
	return name
}

// renamePair renames "key=value" as a whole, or else its key.
func (r *renamer) renamePair(key, value string) string {
	pair := key + "=" + value
	if renamed := r.rename(pair); renamed != pair {
		return renamed
	}
	return r.renameKey(key) + "=" + value
}

// renameKey gives a setting no name with a "=", so that the rule algorithm=ppo=PPO leaves algorithm=impala alone.
func (r *renamer) renameKey(key string) string {
	for _, rule := range r.rules {
		if renamed, ok := strings.CutPrefix(rule, key+"="); ok && !strings.Contains(renamed, "=") {
			r.used = append(r.used, rule)
			return renamed
		}
	}
	return key
}

// check refuses a rule that has renamed nothing.
func (r *renamer) check() error {
	for _, rule := range r.rules {
		if !slices.Contains(r.used, rule) {
			var quoted []string
			for _, name := range r.names {
				quoted = append(quoted, strconv.Quote(name))
			}
			return optionErrorf("--label %q renames nothing; write OLD=NEW, where OLD is a setting in the legend or one of %s", rule, strings.Join(quoted, ", "))
		}
	}
	return nil
}
