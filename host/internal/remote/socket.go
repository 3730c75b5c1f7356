// Package remote carries a session to front ends in other processes, over a Unix socket in qed's home.
// It decides nothing: a Client is an [event.Session] that passes each call on.
//
// Only the user can open the socket, but the model's commands run as the user too, and the sandbox limits neither
// reading nor, on most kernels, sockets. No secret could therefore tell the user from the model. What the sandbox does stop is
// writing to qed's home, so a client must show that it can: it creates a file whose name the session chooses.
package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/qed/qed/host/internal/event"
	"github.com/qed/qed/host/internal/goal"
)

// version is the protocol's. Each side writes one JSON object a line: the session a greeting and then messages,
// the client a hello and then requests.
const version = 1

const notTheUser = "only a process that can write to qed's home may drive a session"

// A State says whether a session has something to do.
type State string

// The states.
const (
	Working State = "working"
	// Waiting means that a dialog is open.
	Waiting State = "waiting"
	Idle    State = "idle"
)

// A greeting goes to anybody who connects, since the journal tells as much to anybody who can read it.
type greeting struct {
	Version int    `json:"version"`
	State   State  `json:"state"`
	Proof   string `json:"proof"`
}

// A Hello says what a client wants. It follows the creation of the greeting's Proof.
type Hello struct {
	// Person means that somebody is there to answer questions.
	Person bool `json:"person,omitempty"`
	// Replay is how many of the transcript's last entries the events open with.
	Replay int `json:"replay,omitempty"`
}

type request struct {
	ID     int           `json:"id"`
	Op     string        `json:"op"`
	Input  *event.Input  `json:"input,omitempty"`
	Answer *event.Answer `json:"answer,omitempty"`
	Pause  *goal.Pause   `json:"pause,omitempty"`
}

// A message is the reply to the request that it names, or else news.
type message struct {
	Reply    int             `json:"reply,omitempty"`
	Failure  *event.Failed   `json:"failure,omitempty"`
	Input    event.InputID   `json:"input,omitempty"`
	Text     string          `json:"text,omitempty"`
	Commands []event.Command `json:"commands,omitempty"`

	Events event.List `json:"events,omitempty"`
	// Status comes with all news, so that a client can draw without asking.
	Status *status `json:"status,omitempty"`
}

type status struct {
	Info event.Info `json:"info"`
	Goal *goal.Goal `json:"goal"`
}

// Folder is where the sockets are.
func Folder(home string) string { return filepath.Join(home, "run") }

func socketPath(home, id string) string { return filepath.Join(Folder(home), id+".sock") }

func proofPath(home, proof string) string { return filepath.Join(Folder(home), proof+".proof") }

// maxAddress is the longest address of a socket that both Linux and macOS take.
const maxAddress = 103

// withAddress gives use an address for the socket at path. Linux can reach a long one through its open folder.
func withAddress(path string, use func(address string) error) error {
	if len(path) <= maxAddress || runtime.GOOS != "linux" {
		return use(path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}
