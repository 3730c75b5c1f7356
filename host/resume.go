package host

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/session"
	"github.com/qed/qed/plugins"
)

// pickFlag is the hidden flag that a --resume without an id stands for.
const pickFlag = "pick-session"

// markBareResume puts pickFlag in the place of a -r or --resume that no id follows. pflag can make a flag's value
// optional, but would then take an id only as -r=ID.
func markBareResume(root *cobra.Command, args []string) []string {
	if !slices.Contains(args, "-r") && !slices.Contains(args, "--resume") {
		return args
	}
	args = slices.Clone(args)
	for i := 0; i < len(args); i++ {
		named := flagsIn(root, args[i])
		if named == nil {
			break // A subcommand's flags are its own.
		}
		isResume := args[i] == "-r" || args[i] == "--resume"
		switch last := named[len(named)-1]; {
		case isResume && (i+1 == len(args) || flagsIn(root, args[i+1]) != nil):
			args[i] = "--" + pickFlag
		case last.NoOptDefVal == "" && (args[i] == "--"+last.Name || len(args[i]) == len(named)+1):
			i++ // The next word is this flag's value, whatever it looks like.
		}
	}
	return args
}

// flagsIn returns the flags of root that one word names, or nil if it is anything else.
func flagsIn(root *cobra.Command, word string) (named []*pflag.Flag) {
	if long, ok := strings.CutPrefix(word, "--"); ok {
		name, _, _ := strings.Cut(long, "=")
		if flag := root.Flags().Lookup(name); flag != nil {
			return []*pflag.Flag{flag}
		}
		return nil
	}
	letters, ok := strings.CutPrefix(word, "-")
	for i := 0; ok && i < len(letters); i++ {
		flag := root.Flags().ShorthandLookup(letters[i : i+1])
		if flag == nil {
			return nil
		}
		named = append(named, flag)
		ok = flag.NoOptDefVal != "" // The rest of the word is the value of a flag that takes one.
	}
	return named
}

// A rewirer makes the options of each session that the REPL goes on to. It owns their pool, one at a time.
type rewirer struct {
	flags flags
	pool  *plugins.Pool
}

func (r *rewirer) rewire(to event.Switch, left event.Info) (session.Options, error) {
	r.close()
	f := r.flags
	f.model, f.effort, f.approvalMode, f.yolo = left.Model, left.Effort, string(left.Mode), false
	s, err := f.load(to.Workspace)
	if err != nil {
		return session.Options{}, err
	}
	o := f.wireLoaded(to.Workspace, s)
	o.Resume, r.pool = to.Session, o.Pool
	return o, nil
}

func (r *rewirer) close() {
	if r.pool != nil {
		r.pool.Close()
	}
}
