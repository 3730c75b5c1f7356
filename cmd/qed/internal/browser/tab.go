// Package browser drives a real Chromium or Firefox for tests of the Web Shell. Each has a profile of its own,
// and can reach nothing but the loopback address.
package browser

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// patience only ends a test that has already failed. A browser on a busy machine is very slow.
const patience = 3 * time.Minute

var screenshots = flag.String("screenshots", "", "an absolute path: the folder to save pictures of the page in")

// The keys that have no character.
const (
	Enter  = "\r"
	Escape = "\x1b"
)

// A driver is what the two browsers do in their own ways.
type driver interface {
	navigate(url string) error
	// evaluate returns the value of an expression that yields a string.
	evaluate(expression string) (string, error)
	click(x, y int) error
	press(keys string) error
	screenshot() ([]byte, error)
}

// A Tab fails its test if a step cannot be done.
type Tab struct {
	t      testing.TB
	driver driver
}

func (b Tab) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Go opens an address.
func (b Tab) Go(url string) {
	b.t.Helper()
	b.must(b.driver.navigate(url))
}

// Value returns the value of a JavaScript expression, as text.
func (b Tab) Value(expression string) string {
	b.t.Helper()
	value, err := b.driver.evaluate("String(" + expression + ")")
	b.must(err)
	return value
}

// Await waits until a JavaScript expression is true. It may span a change of page.
func (b Tab) Await(condition string) {
	b.t.Helper()
	b.until(condition, func() (bool, error) { return b.isTrue(condition) })
}

func (b Tab) isTrue(condition string) (bool, error) {
	value, err := b.driver.evaluate("String(Boolean(" + condition + "))")
	return value == "true", err
}

// until goes on after an error, since a page that is being left answers with one.
func (b Tab) until(what string, done func() (bool, error)) {
	b.t.Helper()
	for deadline, tick := time.Now().Add(patience), time.Tick(25*time.Millisecond); ; {
		ok, err := done()
		if ok {
			return
		}
		if (<-tick).After(deadline) {
			text, _ := b.driver.evaluate(`document.body.innerText + JSON.stringify([...document.querySelectorAll("textarea, [type=text]")].map(e => e.value))`)
			b.t.Fatalf("gave up waiting for %s (%v) in:\n%s", what, err, text[max(len(text)-2000, 0):])
		}
	}
}

// Quote writes text as a JavaScript string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return string(quoted)
}

func visible(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].some(e => e.checkVisibility({visibilityProperty: true}) && (e.matches('input, textarea') ? e.value : e.textContent).includes(%s))",
		Quote(selector), Quote(text))
}

// See waits for a visible element that holds the text. A field holds its value.
func (b Tab) See(selector, text string) {
	b.t.Helper()
	b.Await(visible(selector, text))
}

// Miss waits until no visible element holds the text.
func (b Tab) Miss(selector, text string) {
	b.t.Helper()
	b.Await("!" + visible(selector, text))
}

// Holds waits until a field has exactly the value.
func (b Tab) Holds(selector, value string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%s).value === %s", Quote(selector), Quote(value)))
}

// Press types wherever the focus is.
func (b Tab) Press(keys string) {
	b.t.Helper()
	b.must(b.driver.press(keys))
}

// Fill replaces the text of a field, and leaves the focus in it. It is quicker than typing.
func (b Tab) Fill(selector, text string) {
	b.t.Helper()
	b.See(selector, "")
	b.Value(fmt.Sprintf("(e => {e.focus(); e.value = %s; e.dispatchEvent(new Event('input', {bubbles: true}))})(document.querySelector(%s))",
		Quote(text), Quote(selector)))
}

// Picture saves the screen under a name, if the flag -screenshots asks for that.
func (b Tab) Picture(name string) {
	b.t.Helper()
	if *screenshots != "" {
		picture, err := b.driver.screenshot()
		b.must(err)
		b.must(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
