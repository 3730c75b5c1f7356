package acp

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
)

func (t *thread) send(u sdk.SessionUpdate) {
	// A write that fails ends the connection.
	_ = t.agent.conn.SendNotification(context.Background(), sdk.ClientMethodSessionUpdate, sdk.SessionNotification{SessionId: t.id, Update: u})
}

func paragraph(markdown string) sdk.SessionUpdate {
	return sdk.UpdateAgentMessageText("\n\n" + markdown + "\n\n")
}

// say gives qed's own words a paragraph to themselves.
func (t *thread) say(markdown string) {
	t.send(paragraph(markdown))
	t.gap = ""
}

func (t *thread) remark(text string) {
	if text = strings.TrimSpace(text); strings.Contains(text, "\n") {
		t.say(fenced("", plain.Safe(text)))
	} else {
		t.say("> " + escaped(text))
	}
}

func (t *thread) show(e event.Event) {
	switch e := e.(type) {
	case event.Text:
		if e.Reasoning {
			t.send(sdk.UpdateAgentThoughtText(plain.Safe(e.Text)))
		} else {
			t.send(sdk.UpdateAgentMessageText(t.gap + plain.Safe(e.Text)))
		}
		t.gap = ""
	case event.Step:
		t.gap = "\n\n"
	case event.ToolStarted:
		t.started(e)
		t.gap = ""
	case event.ToolEnded:
		t.ended(e)
	case event.GoalChanged:
		t.showGoal(e)
	case event.Output:
		t.say(rendered(e))
		t.showMode()
	case event.Said:
		if e.Queued {
			t.remark("Queued: " + plain.Line(e.Text, titleChars))
		}
	case event.Returned:
		t.remark("Not sent: " + e.Text)
	case event.Waiting:
		t.remark(fmt.Sprintf("%s; starting the answer again in %s.", strings.TrimSuffix(e.Reason, "."), e.Delay.Round(100*time.Millisecond)))
	case event.Notice:
		t.remark(e.Text)
	case event.Failed:
		t.remark("Error: " + e.Text)
	case event.Dialog:
		t.ask(e)
	case event.DialogClosed:
		t.stopAsking()
	case event.Idle:
		t.gap = ""
		t.showCommands()
	}
}

// replay shows a loaded session's transcript, and how its Goal stands now.
func (t *thread) replay(earlier event.Earlier) {
	for _, shown := range earlier.Events {
		switch e := shown.(type) {
		case event.Said:
			t.send(sdk.UpdateUserMessageText(e.Text))
		case event.GoalChanged:
			t.say(cardText(*e.Card))
		default:
			t.show(e)
		}
	}
	if g := t.session.Goal(); g != nil {
		t.showGoal(event.GoalChanged{Goal: g, Activity: event.Resting, Card: new(g.Card())})
		if g.Status == goal.Active {
			t.remark("The Goal goes on with your next message, or with /goal resume.")
		}
	}
}

func (t *thread) goalMeta() sdk.Meta { return sdk.Meta{"goalState": plain.JSON(t.state)} }

func (t *thread) showGoal(e event.GoalChanged) {
	t.state = e.State()
	t.send(sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{Meta: sdk.PatchSet(t.goalMeta())}})
	if e.Card != nil {
		t.say(cardText(*e.Card))
	}
}

func (t *thread) showMode() {
	if mode := t.session.Info().Mode; mode != t.mode {
		t.mode = mode
		t.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(mode)}})
	}
}

func (t *thread) showCommandsAgain() {
	t.commands = nil
	t.showCommands()
}

// showCommands sends the list if it has changed, as it does with trust and with a skill's file.
func (t *thread) showCommands() {
	var commands []sdk.AvailableCommand
	for _, c := range t.session.Commands() {
		command := sdk.AvailableCommand{Name: c.Name, Description: plain.Line(c.Description, titleChars)}
		if c.Hint != "" {
			command.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: plain.Line(c.Hint, titleChars)}}
		}
		if c.Name != "quit" {
			commands = append(commands, command)
		}
	}
	if !reflect.DeepEqual(commands, t.commands) {
		t.commands = commands
		t.send(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
	}
}
