package browser

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Down is the arrow key. Only Chromium takes it.
const Down = kb.ArrowDown

// A Chromium is a tab of that browser, which can do more than any Tab.
// Its test fails if the page throws, or breaks its own security policy.
type Chromium struct {
	Tab
	ctx context.Context
}

// StartChromium returns the first tab of a new browser.
func StartChromium(t testing.TB) Chromium {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.NoInheritEnv, chromedp.Env("PATH="+os.Getenv("PATH"), "HOME="+t.TempDir()))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(cancel)
	return Chromium{Tab: Tab{t: t}, ctx: ctx}.NewTab()
}

// NewTab opens another tab, of the size of a small desktop window.
func (c Chromium) NewTab() Chromium {
	ctx, cancel := chromedp.NewContext(c.ctx)
	tab := Chromium{Tab: Tab{t: c.t}, ctx: ctx}
	tab.driver = tab
	tab.must(chromedp.Do(ctx))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleException || m.Type == "error" && !strings.HasPrefix(m.Text, "Failed to load resource") {
				c.t.Errorf("console: %s", m.Text)
			}
		}
	}()
	c.t.Cleanup(func() {
		cancel()
		<-done
	})
	tab.Resize(900, 720)
	return tab
}

func act[T any](c Chromium, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (c Chromium) do(action chromedp.Action[chromedp.Void]) error {
	_, err := act(c, action)
	return err
}

func (c Chromium) navigate(url string) error   { return c.do(chromedp.Navigate(url)) }
func (c Chromium) screenshot() ([]byte, error) { return act(c, chromedp.CaptureScreenshot()) }

func (c Chromium) click(x, y int) error {
	return c.do(chromedp.MouseClickXY(float64(x), float64(y)))
}

func (c Chromium) evaluate(expression string) (string, error) {
	return act(c, chromedp.Evaluate[string](expression))
}

// press sends a key's text with its keydown, as a keyboard does, so that a page can prevent it.
func (c Chromium) press(keys string) error {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		for _, e := range []input.DispatchKeyEventParams{down, up} {
			if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// Reload loads the page again.
func (c Chromium) Reload() { c.must(c.do(chromedp.Reload())) }

// DoubleClick clicks twice in one place.
func (c Chromium) DoubleClick(selector string) {
	c.must(c.do(chromedp.DoubleClick(chromedp.CSS(selector))))
}

// Upload chooses files in a file input.
func (c Chromium) Upload(selector string, paths ...string) {
	c.must(c.do(chromedp.SetUploadFiles(chromedp.CSS(selector), paths)))
}

// Resize sets the size of the screen. A narrow one is a phone's.
func (c Chromium) Resize(width, height int64) {
	var options []chromedp.EmulateViewportOption
	if width < 500 {
		options = append(options, chromedp.EmulateMobile)
	}
	c.must(c.do(chromedp.EmulateViewport(width, height, options...)))
}

// AllowNotifications grants what the user would be asked for.
func (c Chromium) AllowNotifications() {
	_, err := chromedp.CallBrowser(c.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "notifications"}, Setting: "granted",
	})
	c.must(err)
}

// Fits waits until the page has the width of the screen, and nothing in it scrolls sideways but what is meant to.
func (c Chromium) Fits(width int64) {
	c.t.Helper()
	c.Await(`[...document.querySelectorAll("html, main, dialog, .body")].every(e => e.scrollWidth <= e.clientWidth)`)
	if got := c.Value("document.documentElement.scrollWidth"); got != strconv.FormatInt(width, 10) {
		c.t.Errorf("the page is %s wide on a screen of %d", got, width)
	}
}

// Look checks that the page fits a phone in the dark and a desk in the light, and takes a Picture of each.
func (c Chromium) Look(name string) {
	c.t.Helper()
	for _, screen := range []struct {
		scheme string
		width  int64
	}{{"dark", 360}, {"light", 900}} {
		_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		c.must(err)
		c.Resize(screen.width, 720)
		c.Fits(screen.width)
		c.Picture(name + "-" + screen.scheme)
	}
}
