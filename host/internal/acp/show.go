package acp

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/goal"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/session"
)

func (t *thread) send(u sdk.SessionUpdate) {
	// A write that fails ends the connection.
	_ = t.agent.conn.SendNotification(context.Background(), sdk.ClientMethodSessionUpdate, sdk.SessionNotification{SessionId: t.id, Update: u})
}

// say gives qed's own words a paragraph to themselves.
func (t *thread) say(markdown string) {
	t.send(sdk.UpdateAgentMessageText("\n\n" + markdown + "\n\n"))
	t.gap = ""
}

func (t *thread) remark(text string) {
	if text = strings.TrimSpace(text); strings.Contains(text, "\n") {
		t.say(fenced("", plain.Safe(text)))
	} else {
		t.say("> " + escaped(text))
	}
}

func (t *thread) show(e session.Event) {
	switch e := e.(type) {
	case session.Text:
		if e.Reasoning {
			t.send(sdk.UpdateAgentThoughtText(plain.Safe(e.Text)))
		} else {
			t.send(sdk.UpdateAgentMessageText(t.gap + plain.Safe(e.Text)))
		}
		t.gap = ""
	case session.Step:
		t.gap = "\n\n"
	case session.ToolStarted:
		t.started(e)
		t.gap = ""
	case session.ToolEnded:
		t.ended(e)
	case session.GoalChanged:
		t.showGoal(e)
	case session.Output:
		t.say(rendered(e))
		t.showMode()
	case session.Said:
		if e.Queued {
			t.remark("Queued: " + plain.Line(e.Text, titleChars))
		}
	case session.Returned:
		for _, text := range e.Texts {
			t.remark("Not sent: " + text)
		}
	case session.Waiting:
		t.remark(fmt.Sprintf("%s; starting the answer again in %s.", strings.TrimSuffix(e.Reason, "."), e.Delay.Round(100*time.Millisecond)))
	case session.Notice:
		t.remark(e.Text)
	case session.Failed:
		t.remark("Error: " + e.Err.Error())
	case session.Idle:
		t.gap = ""
		t.showCommands()
	}
}

func (t *thread) replay(recap []session.Event) {
	for _, e := range recap {
		if said, ok := e.(session.Said); ok {
			t.send(sdk.UpdateUserMessageText(said.Text))
		} else {
			t.show(e)
		}
	}
	if g := t.session.Goal(); g != nil {
		t.showGoal(session.GoalChanged{Goal: g, Activity: session.Resting, Card: new(g.Card())})
		if g.Status == goal.Active {
			t.remark("The Goal goes on with your next message, or with /goal resume.")
		}
	}
}

func (t *thread) goalMeta() sdk.Meta { return sdk.Meta{"goalState": plain.JSON(t.state)} }

func (t *thread) showGoal(e session.GoalChanged) {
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
