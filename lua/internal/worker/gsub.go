package worker

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/pm"
)

// gsub is string.gsub. The library's own copies the whole string for each match, so its time grows with the square of the text.
func gsub(l *lua.LState) int {
	subject, pattern := l.CheckString(1), l.CheckString(2)
	l.CheckTypes(3, lua.LTString, lua.LTTable, lua.LTFunction)
	replacement := l.Get(3)
	matches, err := pm.Find(pattern, []byte(subject), 0, l.OptInt(4, -1))
	if err != nil {
		l.RaiseError("%v", err)
	}
	var result strings.Builder
	copied := 0
	for _, data := range matches {
		// A replacement of nil or false leaves the match as it is.
		if value := (match{data, subject}).replace(l, replacement); !lua.LVIsFalse(value) {
			result.WriteString(subject[copied:data.Capture(0)])
			result.WriteString(lua.LVAsString(value))
			copied = data.Capture(1)
		}
	}
	result.WriteString(subject[copied:])
	l.Push(lua.LString(result.String()))
	l.Push(lua.LNumber(len(matches)))
	return 2
}

// A match is one place where a pattern fits its subject.
type match struct {
	*pm.MatchData
	subject string
}

// captures counts the pattern's captures. With none, the whole match stands for the first.
func (m match) captures() int { return max(m.CaptureLength()/2-1, 1) }

// capture returns the nth capture, or the whole match for 0.
func (m match) capture(n int) lua.LValue {
	i := 2 * n
	if i >= m.CaptureLength() {
		i = 0
	}
	if m.IsPosCapture(i) {
		return lua.LNumber(m.Capture(i))
	}
	return lua.LString(m.subject[m.Capture(i):m.Capture(i+1)])
}

func (m match) replace(l *lua.LState, replacement lua.LValue) lua.LValue {
	switch replacement := replacement.(type) {
	case *lua.LTable:
		return l.GetTable(replacement, m.capture(1))
	case *lua.LFunction:
		l.Push(replacement)
		for n := 1; n <= m.captures(); n++ {
			l.Push(m.capture(n))
		}
		l.Call(m.captures(), 1)
		defer l.Pop(1)
		return l.Get(-1)
	}
	return lua.LString(m.fill(l, replacement.String()))
}

// fill replaces %0 to %9 and %% in a template. As in the library, any other % is text.
func (m match) fill(l *lua.LState, template string) string {
	var text strings.Builder
	for {
		before, rest, found := strings.Cut(template, "%")
		text.WriteString(before)
		switch {
		case !found:
			return text.String()
		case rest != "" && rest[0] >= '0' && rest[0] <= '9':
			n := int(rest[0] - '0')
			if n > m.captures() {
				l.RaiseError("invalid capture index")
			}
			text.WriteString(m.capture(n).String())
			template = rest[1:]
		default:
			text.WriteByte('%')
			template = strings.TrimPrefix(rest, "%")
		}
	}
}
