// Package mock is a scripted OpenAI-compatible server on the loopback address, for tests of the built program.
// It knows only what crosses the wire, and imports nothing of the program.
//
// A script has one reply a line: the [Kind] of request that it answers, then its parts in the order they are sent.
// Words are quoted as in testscript: with single quotes, doubled to stand for one.
//
//	worker say 'Let me look.' run 'make test' usage 900 20
//	worker complete 'the tests pass'
//	verifier status 429 header 'Retry-After: 1' times 2
//	verifier accept 'e1 shows it'
//
// The parts:
//
//	say TEXT, think TEXT        a chunk of text or of reasoning; \n is a line break and \\ a backslash
//	call TOOL ARGUMENTS         a tool call, its arguments sent as they are
//	run COMMAND                 a call of run_shell_command
//	complete WHY, blocked WHY   a call of update_goal
//	accept WHY, reject WHY      a verdict
//	usage IN OUT, nousage       the tokens reported; otherwise a quarter of the request's bytes, and 10
//	status CODE, header 'K: V'  the HTTP head; an error's message is what the reply says
//	raw BYTES                   the whole body, with the escapes of say
//	cut, hang                   no proper end: close the stream, or stay silent until the client leaves
//	after GATE                  send nothing until [Server.Release]
//	wait GATE                   the same in the middle of a stream
//	when TEXT                   answer only a request that holds TEXT, for those that come side by side
//	fresh                       the next worker request need not extend this one
//	times N, always             answer N requests; answer every request that finds the queue empty
//
// The test fails if a request finds no reply, a reply is never asked for, a tool call lacks its result,
// or a worker's request does more than extend the one before (see [Server.Fresh]).
package mock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Kind of request has a queue of its own.
type Kind string

// The kinds.
const (
	Worker       Kind = "worker"
	Verifier     Kind = "verifier"
	Checkpointer Kind = "checkpointer"
	Compaction   Kind = "compaction"
	// Side is any other request, such as a subagent's or a skill's.
	Side Kind = "side"
)

// Kinds lists them all.
var Kinds = []Kind{Worker, Verifier, Checkpointer, Compaction, Side}

type chunk struct{ text, reasoning, tool, arguments, gate string }

type reply struct {
	line       string
	chunks     []chunk
	usage      *[2]int
	noUsage    bool
	status     int
	header     http.Header
	raw        string
	cut, hang  bool
	gate, when string
	fresh      bool
	times      int
	always     bool
}

// Script queues the replies in text. Empty lines and those that start with # are skipped.
func (s *Server) Script(text string) {
	s.t.Helper()
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		words := split(line)
		if err := s.Queue(Kind(words[0]), words[1:]...); err != nil {
			s.t.Fatalf("%s: %v", line, err)
		}
	}
}

var word = regexp.MustCompile(`'(?:[^']|'')*'|\S+`)

func split(line string) []string {
	words := word.FindAllString(line, -1)
	for i, w := range words {
		if len(w) > 1 && w[0] == '\'' {
			words[i] = strings.ReplaceAll(w[1:len(w)-1], "''", "'")
		}
	}
	return words
}

// Queue adds one reply, given as the words of its line.
func (s *Server) Queue(kind Kind, words ...string) error {
	if !slices.Contains(Kinds, kind) {
		return fmt.Errorf("%q is not one of %s", kind, Kinds)
	}
	r := &reply{line: strings.Join(words, " "), status: http.StatusOK, header: http.Header{}, times: 1}
	for len(words) > 0 {
		part, n := words[0], arity[words[0]]
		if len(words) <= n {
			return fmt.Errorf("%s takes %d words", part, n)
		}
		if err := r.add(part, words[1:1+n]); err != nil {
			return err
		}
		words = words[1+n:]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.always {
		s.fallback[kind] = r
	} else {
		s.queues[kind] = append(s.queues[kind], slices.Repeat([]*reply{r}, r.times)...)
	}
	return nil
}

var arity = map[string]int{
	"say": 1, "think": 1, "call": 2, "run": 1, "complete": 1, "blocked": 1, "accept": 1, "reject": 1,
	"usage": 2, "status": 1, "header": 1, "raw": 1, "after": 1, "when": 1, "wait": 1, "times": 1,
}

var escapes = strings.NewReplacer(`\n`, "\n", `\\`, `\`)

func (r *reply) add(part string, args []string) (err error) {
	number := func(i int) int {
		n, bad := strconv.ParseUint(args[i], 10, 31)
		if bad != nil {
			err = fmt.Errorf("%s takes a whole number, not %q", part, args[i])
		}
		return int(n)
	}
	switch part {
	case "say":
		r.chunks = append(r.chunks, chunk{text: escapes.Replace(args[0])})
	case "think":
		r.chunks = append(r.chunks, chunk{reasoning: escapes.Replace(args[0])})
	case "call":
		r.chunks = append(r.chunks, chunk{tool: args[0], arguments: args[1]})
	case "run":
		r.chunks = append(r.chunks, chunk{tool: "run_shell_command", arguments: encode(object{"command": args[0]})})
	case "complete", "blocked":
		r.chunks = append(r.chunks, chunk{tool: "update_goal", arguments: encode(object{"status": part, "reason": args[0]})})
	case "accept", "reject":
		r.chunks = append(r.chunks, chunk{text: encode(object{"decision": part, "reason": args[0]})})
	case "usage":
		r.usage = &[2]int{number(0), number(1)}
	case "nousage":
		r.noUsage = true
	case "status":
		r.status = number(0)
	case "header":
		name, value, _ := strings.Cut(args[0], ":")
		r.header.Add(name, strings.TrimSpace(value))
	case "raw":
		r.raw += escapes.Replace(args[0])
	case "cut":
		r.cut = true
	case "hang":
		r.hang = true
	case "after":
		r.gate = args[0]
	case "wait":
		r.chunks = append(r.chunks, chunk{gate: args[0]})
	case "when":
		r.when = args[0]
	case "fresh":
		r.fresh = true
	case "times":
		r.times = number(0)
	case "always":
		r.always = true
	default:
		return fmt.Errorf("a reply has no part called %q", part)
	}
	return err
}

type object = map[string]any

// encode sorts keys and leaves <, > and & as they are, so that a pattern can match the result.
func encode(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(b.String(), "\n")
}
