package acp

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/fspath"
	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
)

const titleChars = 200

type callKey struct{ by, id string }

func newCallID() sdk.ToolCallId { return sdk.ToolCallId(rand.Text()) }

func text(markdown string) sdk.ToolCallContent { return sdk.ToolContent(sdk.TextBlock(markdown)) }

func title(c event.ToolStarted) string {
	line := c.Name + " " + c.Title
	if c.Kind == permit.Command {
		line = c.Title
	}
	if c.By != "" {
		line = c.By + ": " + line
	}
	return plain.Line(strings.TrimSpace(line), titleChars)
}

func kind(c event.ToolStarted) sdk.ToolKind {
	switch {
	case c.Name == "glob" || c.Name == "grep_search":
		return sdk.ToolKindSearch
	case c.Kind == permit.Read:
		return sdk.ToolKindRead
	case c.Kind == permit.Edit:
		return sdk.ToolKindEdit
	case c.Kind == permit.Command:
		return sdk.ToolKindExecute
	}
	return sdk.ToolKindOther
}

// file is the absolute path that a file tool works on, or empty.
func (t *thread) file(c event.ToolStarted) string {
	var args struct {
		Path string `json:"file_path"`
	}
	if c.Kind != permit.Read && c.Kind != permit.Edit || json.Unmarshal(c.Args, &args) != nil || args.Path == "" {
		return ""
	}
	// The title is the path as the tool understood it.
	return fspath.Absolute(t.workspace, c.Title)
}

func (t *thread) started(c event.ToolStarted) {
	call := &sdk.SessionUpdateToolCall{
		ToolCallId: newCallID(), Title: title(c), Kind: kind(c), Status: sdk.ToolCallStatusInProgress, RawInput: c.Args,
	}
	if path := t.file(c); path != "" {
		call.Locations = []sdk.ToolCallLocation{{Path: path}}
	}
	t.calls[callKey{c.By, c.ID}] = call.ToolCallId
	t.send(sdk.SessionUpdate{ToolCall: call})
}

func (t *thread) ended(e event.ToolEnded) {
	status, output := sdk.ToolCallStatusCompleted, cmp.Or(e.Output, "(no output)")
	if e.Failed() {
		status = sdk.ToolCallStatusFailed
	}
	if e.ExitCode != nil && *e.ExitCode != 0 {
		output = fmt.Sprintf("%s\nexit %d", strings.TrimSuffix(output, "\n"), *e.ExitCode)
	}
	content := []sdk.ToolCallContent{text(fenced("", plain.Safe(output)))}
	if e.Diff != "" && !e.IsError {
		content = hunks(t.file(e.ToolStarted), e.Diff)
	}
	key := callKey{e.By, e.ID}
	t.send(sdk.UpdateToolCall(t.calls[key], sdk.WithUpdateStatus(status), sdk.WithUpdateContent(content)))
	delete(t.calls, key)
}

// hunks turns a unified diff into what the protocol wants: the old and the new text of each changed part.
func hunks(path, diff string) (content []sdk.ToolCallContent) {
	parts := strings.Split(diff, "\n@@ ")[1:]
	for _, hunk := range parts {
		header, body, _ := strings.Cut(hunk, "\n")
		var before, after []byte
		var previous byte
		for line := range strings.Lines(body) {
			rest := strings.TrimSuffix(line[1:], "\n") + "\n"
			switch line[0] {
			case ' ':
				before, after = append(before, rest...), append(after, rest...)
			case '-':
				before = append(before, rest...)
			case '+':
				after = append(after, rest...)
			case '\\':
				// The line above has no line feed.
				if previous != '+' {
					before = bytes.TrimSuffix(before, []byte("\n"))
				}
				if previous != '-' {
					after = bytes.TrimSuffix(after, []byte("\n"))
				}
			default:
				// The diff has been cut short, and says so here.
				return []sdk.ToolCallContent{text(fenced("diff", diff))}
			}
			previous = line[0]
		}
		if strings.HasPrefix(header, "-0,0 ") {
			content = append(content, sdk.ToolDiffContent(path, string(after)))
		} else {
			content = append(content, sdk.ToolDiffContent(path, string(after), string(before)))
		}
	}
	return content
}
