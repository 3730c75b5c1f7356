package web

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/qed/qed/host/internal/plain"
)

var screenshots = flag.String("screenshots", "", "an absolute path: the folder to save pictures of the page in")

type tab struct {
	*testing.T
	ctx context.Context
}

// browse opens the printed address in a new Chromium.
func (s *site) browse() tab {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		s.Skip("needs chromium on PATH")
	}
	must(s.T, err)
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.NoInheritEnv, chromedp.Env("PATH="+os.Getenv("PATH"), "HOME="+s.home))...)
	s.Cleanup(cancel)
	return tab{s.T, ctx}.open(s.url("/"))
}

// open makes another tab, whose test fails if the page throws or breaks its own policy.
func (b tab) open(url string) tab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.ctx = ctx
	must(b.T, chromedp.Do(ctx))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleException || m.Type == "error" && !strings.HasPrefix(m.Text, "Failed to load resource") {
				b.Errorf("console: %s", m.Text)
			}
		}
	}()
	b.Cleanup(func() {
		cancel()
		<-done
	})
	b.do(chromedp.EmulateViewport(900, 720), chromedp.Navigate(url))
	b.see("#workspace", "calendar")
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	must(b.T, chromedp.Do(ctx, steps...))
}

func (b tab) await(condition string) {
	b.Helper()
	poll := chromedp.Poll[bool]("Boolean("+condition+")", chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(patience/2))
	if _, err := chromedp.Run(b.ctx, poll); err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.Fatalf("%v: %s\n%s", err, condition, text)
	}
}

// see waits for a visible element that holds the text.
func (b tab) see(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%s))", selector, plain.JSON(text)))
}

func (b tab) click(selector string) {
	b.Helper()
	b.see(selector+":enabled", "")
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b tab) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

func (b tab) say(text string) {
	b.do(chromedp.SetValue(chromedp.CSS("#message"), text))
	b.click("#send")
}

// look checks that the page fits a desk and a phone, and takes pictures if asked to.
func (b tab) look(name string) {
	b.Helper()
	for _, screen := range []struct {
		scheme string
		width  int64
	}{{"dark", 360}, {"light", 900}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		must(b.T, err)
		b.do(chromedp.EmulateViewport(screen.width, 720))
		b.await(`[...document.querySelectorAll("html, main, dialog, .body")].every(e => e.scrollWidth <= e.clientWidth)`)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			must(b.T, err)
			must(b.T, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.scheme+".png"), picture, 0o600))
		}
	}
}
