package permit

// Hides reports whether a deny rule keeps a tool from reading the file at an absolute path.
func (p Policy) Hides(tool, path string) bool {
	return len(p.Deny) > 0 && p.Decide(Action{Tool: tool, Kind: Read, Path: path, Named: path}).Verdict == Deny
}
