package tool

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/qed/qed/host/internal/plain"
)

// steering are arguments of other agents' tools that say where or how a call acts. A call that went ahead without
// one would do something else than was asked, such as remove the wrong folder or overwrite a log.
var steering = []string{
	"cwd", "dir", "directory", "folder", "workdir", "workingdir", "workingdirectory",
	"append", "dryrun", "env", "stdin", "background", "runinbackground", "replaceall",
}

// WithoutSpare removes the arguments that t does not take and that do not steer a call, and names them. It is for
// skills, which unlike a model cannot mend a call that is refused, and which may hand one table to several tools.
func (t Tool) WithoutSpare(raw json.RawMessage) (kept json.RawMessage, spare []string) {
	given, err := members(raw)
	if t.Takes == nil || err != nil {
		return raw, nil
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		taken := slices.ContainsFunc(t.Takes, func(own string) bool { return strings.EqualFold(own, name) })
		steers := slices.Contains(steering, strings.ToLower(strings.ReplaceAll(name, "_", ""))) && string(given[name]) != "false"
		if !taken && !steers && !slices.Contains(remarks, name) {
			delete(given, name)
			spare = append(spare, name)
		}
	}
	if spare == nil {
		return raw, nil
	}
	return plain.JSON(given), spare
}
