package permit

import (
	"slices"
	"strings"
)

// decideLine judges a command that no deny or ask rule caught, in a mode that does not run commands unasked.
func (p Policy) decideLine(allow []rule, a Action, l line) Decision {
	const flags = "--approval-mode sandbox or --yolo"
	if l.err != nil {
		return asking("the command cannot be parsed ("+l.err.Error()+")", nil, flags)
	}
	// A rule for a command was written with the workspace in mind. Elsewhere it also takes a rule that names the folder.
	dir := p.dir(a)
	if _, inside := below(p.Workspace, dir); !inside && p.decideFile(allow, p.fileAction(Edit, dir)).Verdict != Allow {
		return asking("the command runs outside the workspace, in "+dir, nil, flags)
	}
	for _, r := range allow {
		if r.kind == Command && r.spec == "" {
			return byRule(r.text)
		}
	}
	reason := string(p.Mode) + " mode asks before commands"
	if l.intricate || len(l.parts) == 0 {
		return asking(reason, nil, flags)
	}

	// needed holds a rule for each part that is not allowed, or "" if no narrow rule would do.
	var used, needed []string
	for _, c := range l.parts {
		if i := slices.IndexFunc(allow, func(r rule) bool { return r.kind == Command && r.pattern.covers(c) }); i >= 0 {
			used = append(used, allow[i].text)
		} else {
			needed = append(needed, suggestCommand(c, l.fed))
		}
	}
	if len(needed) == 0 {
		reason = "the command redirects to or from a file that needs approval"
	}
	for _, r := range l.redirects {
		file := r.file.text
		tilde := strings.HasPrefix(file, "~")
		if !r.file.literal() || tilde && !strings.HasPrefix(file, "~/") || l.moves && !strings.HasPrefix(file, "/") {
			needed = append(needed, "")
		} else if d := p.decideFile(allow, p.fileAction(r.kind, l.locate(p.dir(a), file))); d.Verdict != Allow {
			needed = append(needed, strings.Join(d.Always, ""))
		}
	}
	if len(needed) == 0 {
		return byRule(strings.Join(distinct(used), " and "))
	}
	if needed = distinct(needed); len(needed) > maxSuggestions || slices.Contains(needed, "") {
		needed = nil
	}
	return asking(reason, needed, flags)
}

// covers reports whether c is what the pattern spells out. An assignment such as PATH=. changes what a command
// means, so each must be in the pattern.
func (pattern command) covers(c command) bool {
	return spells(pattern.words, c.words) &&
		slices.EqualFunc(pattern.assigns, c.assigns, func(want, w word) bool { return wildcard(want.text, w.text) })
}

// spells lets a last * stand for no arguments too.
func spells(pattern, words []word) bool {
	want, text := join(pattern), join(words)
	bare, open := strings.CutSuffix(want, gap+"*")
	return wildcard(want, text) || open && wildcard(bare, text)
}

func distinct(list []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(s string) bool {
		again := seen[s]
		seen[s] = true
		return again
	})
}
