package runfolder

import (
	"encoding/json"
	"os"

	"github.com/impala/impala/internal/base/atomicfile"
)

// Config is a run's resolved config, in each form that its folder has.
type Config struct {
	HCL  string
	JSON []byte
}

// writeConfig sets aside a config.hcl that differs. config.json is only a copy of it.
func (f *Folder) writeConfig(config Config) error {
	if old, _ := os.ReadFile(f.path(configFile)); string(old) != config.HCL {
		if err := f.setAside(f.path(configFile)); err != nil {
			return err
		}
		if err := atomicfile.WriteBytes(f.path(configFile), []byte(config.HCL)); err != nil {
			return err
		}
	}
	if f.HasForeignConfig() {
		return nil
	}
	return atomicfile.WriteBytes(f.path(configJSONFile), config.JSON)
}

// HasForeignConfig reports whether config.json is a file of the user's own, as a script around a run may keep there.
func (f *Folder) HasForeignConfig() bool {
	text, err := os.ReadFile(f.path(configJSONFile))
	if err != nil {
		return false
	}
	var ours struct {
		Defaults int
		Env      struct{ Kind string }
	}
	return json.Unmarshal(text, &ours) != nil || ours.Defaults == 0 || ours.Env.Kind == ""
}
