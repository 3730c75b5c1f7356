package permit

// A Kind is what an action does to the world.
type Kind int

// The kinds of action.
const (
	// Remote has effects that qed cannot see, as a call to an MCP server has. It is the zero value,
	// so that an action which declares no kind is trusted least.
	Remote Kind = iota
	// Harmless touches neither files nor processes that the gate has not already allowed.
	Harmless
	Read
	Edit
	Command
)

// An Action is one tool call, as the gate sees it.
type Action struct {
	Tool string
	Kind Kind
	// Path is absolute with every link resolved: the file or folder of a Read or Edit, or where a Command runs.
	Path string
	// Named is Path as the caller named it: absolute, with links left alone.
	Named string
	// Command is the shell line of a Command.
	Command string
}
