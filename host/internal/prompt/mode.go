package prompt

// What a model is told of the approval mode.
const (
	// Planning is for the working model in plan mode. The heading is how qed knows a plan from any other answer.
	Planning = "(From qed: plan mode is on. You can read and search; edits and commands are denied. " +
		"If the user asks for a change, study the code, then answer with a plan under the heading \"## Plan\": " +
		"the steps, the files, and the commands that will show that it works. qed then offers to make a Goal of it.)"
	// ReadOnly is for any other model in plan mode, and for work on a Goal.
	ReadOnly = "(From qed: plan mode is on. You can read and search; edits and commands are denied.)"
)

// Sandboxed describes sandbox mode.
func Sandboxed(network bool) string {
	text := "(From qed: sandbox mode is on. You can edit the workspace and run commands. " +
		"Commands can write only to the workspace, $TMPDIR and build caches"
	if !network {
		text += ", and have no network"
	}
	return text + ". If the work needs more, say so rather than look for a way round.)"
}

// ModeEnded takes back what the model was told of a mode.
func ModeEnded(mode string) string {
	return "(From qed: " + mode + " mode is off, and its limits no longer hold.)"
}
