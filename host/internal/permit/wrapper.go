package permit

import (
	"path"
	"slices"
	"strings"
)

// maxDirs bounds the folders followed through cd, each of which can double their number.
const maxDirs = 16

// run records a command and those that it would start. input is what a here-document feeds it.
func (l *line) run(words []word, input []string) {
	if len(words) == 0 {
		return
	}
	l.runs = append(l.runs, words)
	name, args := words[0].program(), words[1:]
	l.touch(name, args)
	switch name {
	case "cd", "pushd", "popd":
		l.enter(args)
	case "source", ".":
		l.moves = true
		if len(args) > 0 && oneOf(args[0].text, unknown, "/dev/stdin") {
			l.stdin(input)
		}
	case "eval":
		l.moves = true
		l.script(joinWith(slices.DeleteFunc(slices.Clone(args), func(w word) bool { return w.text == "--" }), " "))
	case "trap", "alias":
		for _, w := range args {
			if _, value, ok := strings.Cut(w.text, "="); ok && name == "alias" {
				w.text = value
			}
			l.script(w.text)
		}
	case "find", "fd":
		l.find(args)
	case "command":
		if len(args) > 0 && !oneOf(args[0].text, "-v", "-V") {
			l.unwrap(name, args, 0, input)
		}
	case "xargs", "parallel":
		l.unwrap(name, append(slices.Clone(args), word{text: unknown}), 0, nil)
	case "nohup", "env", "sudo", "doas", "exec", "builtin", "time", "nice", "ionice", "stdbuf", "setsid",
		"watch", "strace", "ltrace", "busybox", "caffeinate", "unbuffer", "unshare", "fakeroot", "npx":
		l.unwrap(name, args, 0, input)
	case "timeout", "gtimeout", "flock", "chroot", "taskset", "chrt", "su", "runuser", "script":
		l.unwrap(name, args, 1, input)
	default:
		if isShell(name) {
			l.shell(args, input)
		}
	}
}

func isShell(name string) bool { return oneOf(name, "sh", "bash", "dash", "ash", "zsh", "ksh", "fish") }

// unwrap finds the command that follows a wrapper's options and its own operands.
// Not every option that takes a value is known, so a word after an option is read both ways.
func (l *line) unwrap(wrapper string, args []word, operands int, input []string) {
	// unsure means that a word was passed as an option's value, and may not have been one.
	unsure := false
	for i, w := range args {
		previous := ""
		if i > 0 {
			previous = args[i-1].text
		}
		switch {
		case oneOf(previous, "-c", "--command") && oneOf(wrapper, "su", "runuser", "script", "flock", "npx"),
			oneOf(previous, "-S", "--split-string") && wrapper == "env":
			l.script(joinWith(args[i:], " "))
			return
		case w.option() || strings.Contains(w.known(), "="):
		case mayTakeValue(wrapper, previous):
			sure := takesValue(wrapper, previous)
			unsure = unsure || !sure
			if w.literal() || !sure {
				l.wrapped(wrapper, args[i:], input)
			}
		case operands > 0:
			operands--
			// The operand may have gone by already, taken for an option's value.
			if i > 0 && w.literal() || unsure {
				l.wrapped(wrapper, args[i:], input)
			}
		default:
			// What xargs appends is no command when one came before it.
			if i < len(args)-1 || i == 0 || w.text != unknown || !oneOf(wrapper, "xargs", "parallel") {
				l.wrapped(wrapper, args[i:], input)
			}
			return
		}
	}
}

// takesValue knows the options that are often given a variable, which is then not mistaken for the command.
func takesValue(wrapper, option string) bool {
	switch wrapper {
	case "sudo", "doas":
		return oneOf(option, "-u", "-g", "--user", "--group")
	case "env":
		return oneOf(option, "-u", "-C", "--unset", "--chdir")
	case "nice", "ionice", "watch":
		return option == "-n"
	case "timeout", "gtimeout":
		return oneOf(option, "-s", "-k", "--signal", "--kill-after")
	case "xargs":
		return oneOf(option, "-n", "-P", "-I", "-L", "-d", "-a")
	}
	return wrapper == "parallel" && option == "-j"
}

func mayTakeValue(wrapper, option string) bool {
	return strings.HasPrefix(option, "-") && !strings.ContainsAny(option, "={0123456789") &&
		!oneOf(option, "-", "--") && (wrapper != "xargs" || !oneOf(option, "-r", "-t"))
}

func (l *line) wrapped(wrapper string, words []word, input []string) {
	if !l.spend(len(words)) {
		return
	}
	l.run(words, input)
	if oneOf(wrapper, "watch", "parallel") {
		l.script(joinWith(words, " "))
	}
}

func (l *line) find(args []word) {
	start := -1
	for i, w := range args {
		switch {
		case start < 0 && oneOf(w.text, "-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch"):
			start = i + 1
		case start >= 0 && (w.text == ";" || w.text == "+" && args[i-1].text == "{}"):
			l.wrapped("find", args[start:i], nil)
			start = -1
		}
	}
	if start >= 0 {
		l.wrapped("find", args[start:], nil)
	}
}

// shell reads what another shell is given to run, unless that is a file.
func (l *line) shell(args []word, input []string) {
	flags := ""
	for i := 0; i < len(args); i++ {
		switch w := args[i]; {
		case oneOf(w.text, "--version", "--help"):
			return
		case oneOf(w.text, "--rcfile", "--init-file"):
			i++
		case strings.HasPrefix(w.text, "--"):
		case w.option() || strings.HasPrefix(w.text, "+"):
			flags += w.text
			if strings.ContainsAny(w.text, "oO") {
				i++
			}
		case strings.Contains(flags, "c"):
			l.script(w.text)
			return
		case !strings.Contains(flags, "s") && !oneOf(w.text, unknown, "/dev/stdin"):
			return
		}
	}
	l.stdin(input)
}

func (l *line) stdin(input []string) {
	l.hidden = l.hidden || len(input) == 0
	for _, text := range input {
		l.script(text)
	}
}

// script reads text that a shell will parse again. An expansion in it could hold any command.
func (l *line) script(src string) {
	l.hidden = l.hidden || strings.Contains(src, unknown)
	if l.spend(len(src) + 1) {
		_ = l.read(strings.ReplaceAll(src, unknown, "${x}"), false) // A failure leaves the line hidden.
	}
}

func (l *line) spend(n int) bool {
	l.budget -= n
	l.hidden = l.hidden || l.budget < 0
	return l.budget >= 0
}

func (l *line) enter(args []word) {
	l.moves = true
	target := "~"
	if len(args) > 0 {
		target = args[len(args)-1].text
	}
	for _, dir := range slices.Backward(l.dirs) {
		if next := path.Clean(l.locate(dir, target)); len(l.dirs) < maxDirs && !slices.Contains(l.dirs, next) {
			l.dirs = append(l.dirs, next)
		}
	}
}

// touch records the files that a common utility reads or changes, so that a rule about a file also stops `cat FILE`.
func (l *line) touch(name string, args []word) {
	var reads, edits []word
	switch name {
	case "cat", "tac", "head", "tail", "less", "more", "nl", "cut", "sort", "uniq", "diff", "base64", "xxd", "od",
		"hexdump", "strings", "source", ".":
		reads = args
	case "grep", "egrep", "fgrep", "rg", "awk", "jq", "sed":
		// The first operand is a pattern or a program.
		if i := slices.IndexFunc(args, func(w word) bool { return !w.option() }); i >= 0 {
			reads = args[i+1:]
		}
		if name == "sed" && slices.ContainsFunc(args, func(w word) bool { return wildcard("-i*", w.text) || wildcard("--in-place*", w.text) }) {
			edits = reads
		}
	case "cp", "ln":
		last := max(len(args)-1, 0)
		reads, edits = args[:last], args[last:]
	case "mv":
		reads, edits = args, args
	case "rm", "rmdir", "unlink", "tee", "touch", "truncate", "chmod", "chown", "mkdir":
		edits = args
	}
	add := func(kind Kind, files []word) {
		for _, w := range files {
			if !w.option() && w.text != "/dev/null" {
				l.touches = append(l.touches, access{kind, w})
			}
		}
	}
	add(Read, reads)
	add(Edit, edits)
}
