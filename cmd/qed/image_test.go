package main_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

func pngOf(t *testing.T, width, height int) []byte {
	var encoded bytes.Buffer
	must(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, height))))
	return encoded.Bytes()
}

// withScreenshot makes a machine whose workspace holds shot.png.
func withScreenshot(t *testing.T) *machine {
	t.Parallel()
	m := newMachine(t)
	must(t, os.WriteFile(filepath.Join(m.workspace, "shot.png"), pngOf(t, 30, 20), 0o600))
	return m
}

func TestAnImageIsKeptBesideTheJournalAndSentAgainAfterARestart(t *testing.T) {
	m := withScreenshot(t)
	m.model.Script(`
		worker call read_file '{"file_path":"shot.png"}' call glob '{"pattern":"*"}'
		worker say 'It is black.'`)
	m.run(0, "-p", "compare @shot.png with itself")
	wantMatches(t, m.lastRequest(mock.Worker), `^user: compare .*\[image of 30x20\] <png 30x20>$`, `^tool: \[image of 30x20\]$`, `^user: These are the images.* <png 30x20>$`)

	journals, _ := filepath.Glob(filepath.Join(m.qedHome, "sessions", "*.jsonl"))
	stored, _ := filepath.Glob(strings.TrimSuffix(journals[0], ".jsonl") + ".images/*.png")
	journal, err := os.ReadFile(journals[0])
	must(t, err)
	if len(stored) != 2 || bytes.Contains(journal, []byte(base64.StdEncoding.EncodeToString(pngOf(t, 30, 20))[:16])) {
		t.Fatalf("the images are %q, and the journal is:\n%s", stored, journal)
	}

	// The server fails the test unless this request extends the last one.
	must(t, os.Remove(filepath.Join(m.workspace, "shot.png")))
	m.model.Script(`worker say 'Still black.'`)
	m.run(0, "-c", "-p", "and now?")

	must(t, os.RemoveAll(filepath.Dir(stored[0])))
	m.model.Fresh()
	m.model.Script(`worker say 'I cannot tell.'`)
	m.run(0, "-c", "-p", "and now?")
	wantMatches(t, m.lastRequest(mock.Worker), `^user: compare .*no longer stored`)
}

func TestADroppedImageIsAttachedHoweverTheTerminalSpellsIt(t *testing.T) {
	m := withScreenshot(t)
	dir := t.TempDir()
	path := dir + "/Shot (1) at 9.41\u202fAM.PNG"
	must(t, os.WriteFile(path, pngOf(t, 8, 9), 0o600))
	for _, dropped := range []string{
		"'" + path + "' what is this?",
		`what is "` + path + `"?`,
		strings.NewReplacer(" ", `\ `, "(", `\(`, ")", `\)`).Replace(path),
		"see file://" + dir + "/Shot%20(1)%20at%209.41%E2%80%AFAM.PNG.",
		`@"` + path + `"`,
	} {
		m.model.Script(`worker say ok`)
		m.run(0, "-p", dropped)
		wantMatches(t, m.lastRequest(mock.Worker), `\[image of 8x9\] <png 8x9>$`)
	}
	m.model.Script(`worker say ok`)
	if _, stderr := m.run(0, "-p", "rename /img/logo.png and shot.png"); stderr != "" || strings.Contains(m.lastRequest(mock.Worker), "<png") {
		t.Errorf("a name in a sentence was taken for a dropped file: %s", stderr)
	}
}

func TestAnImageThatCannotBeSentIsNamedToTheUserAndTheModel(t *testing.T) {
	m := withScreenshot(t)
	must(t, os.WriteFile(filepath.Join(m.workspace, "cut.png"), pngOf(t, 30, 20)[:50], 0o600))
	must(t, os.WriteFile(filepath.Join(m.workspace, "phone.heic"), []byte("\x00\x00\x00\x18ftypheic\x00\x00"), 0o600))
	must(t, os.Truncate(filepath.Join(m.workspace, "shot.png"), 50<<20+1))
	m.model.Script(`worker say ok`)
	_, stderr := m.run(0, "-p", "@cut.png @phone.heic @shot.png")
	for _, told := range []string{stderr, m.lastRequest(mock.Worker)} {
		wantMatches(t, told, `cut.png is not attached: .*cannot be read`, `convert it to JPEG`, `limit of 50 MiB`)
	}
}

func TestAModelWithoutVisionGoesOnAndBothAreTold(t *testing.T) {
	m := withScreenshot(t)
	m.model.Script(`worker call glob '{"pattern":"*"}'` + "\nworker say 'I cannot see it.'")
	_, stderr := m.run(0, "-m", "deepseek-v4-pro", "-p", "@shot.png")
	wantMatches(t, stderr, `deepseek-v4-pro goes on without the images.*reads only text`)
	wantMatches(t, m.lastRequest(mock.Worker), `An image was left out here[^<]*$`)
	if n := strings.Count(stderr, "without the images"); n != 1 {
		t.Errorf("the user was told %d times", n)
	}
}

func TestAServerThatRefusesAnImageIsAskedAgainWithoutIt(t *testing.T) {
	m := withScreenshot(t)
	m.model.Script(`
		worker status 404 say 'No endpoints found that support image input' fresh
		worker call glob '{"pattern":"*"}'
		worker say 'I cannot see it.'`)
	_, stderr := m.run(0, "-p", "@shot.png")
	wantMatches(t, stderr, `goes on without the images.*No endpoints found`)
	wantMatches(t, m.lastRequest(mock.Worker), `An image was left out here[^<]*$`)
}

func TestAPluginWithoutTheCapabilityGetsNoImage(t *testing.T) {
	m := withScreenshot(t)
	plugin := filepath.Join(m.qedHome, "plugins", "qed-provider-plain")
	if out, err := exec.Command("go", "build", "-o", plugin, "./testdata/plain-provider").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	stdout, stderr := m.run(0, "-m", "plain:any", "-p", "@shot.png")
	wantMatches(t, stderr, `The plugin plain cannot pass on images`)
	wantMatches(t, stdout, `An image was left out here`, `^0 images$`)
}

func TestImagesCountTowardTheContextAndTheLatestOutlivesCompaction(t *testing.T) {
	m := withScreenshot(t)
	must(t, os.WriteFile(filepath.Join(m.workspace, "big.png"), pngOf(t, 2000, 2000), 0o600))
	must(t, os.WriteFile(filepath.Join(m.workspace, "other.png"), pngOf(t, 2000, 1999), 0o600))
	must(t, os.MkdirAll(m.qedHome, 0o700))
	must(t, os.WriteFile(filepath.Join(m.qedHome, "settings.json"), []byte(`{"model":{"contextWindow":12000}}`), 0o600))
	m.model.Script(`worker say one nousage`)
	m.run(0, "-p", "@big.png")
	m.model.Script("compaction say 'A black square.'\nworker say two")
	m.run(0, "-c", "-p", "@other.png")
	wantMatches(t, m.lastRequest(mock.Worker), `A black square[^<]*<png 2000x1999>$`)
}

func TestAnEditorsImagesGoWithAMessageOrAGoal(t *testing.T) {
	e := newEditor(t, "--trust")
	send := func(text string, data []byte) {
		const prompt = `"prompt":[{"type":"text","text":%q},{"type":"image","mimeType":"image/png","data":%q}]`
		e.reply(e.about("session/prompt", fmt.Sprintf(prompt, text, base64.StdEncoding.EncodeToString(data))))
	}
	send("look", []byte("no image"))
	e.saw("not a PNG")

	e.model.Script(`worker say ok`)
	send("", pngOf(t, 3, 4))
	wantMatches(t, e.lastRequest(mock.Worker), `^user: Attached an image.*<png 3x4>$`)

	e.model.Script("worker complete done\nverifier accept fine")
	send("/goal make it look like this", pngOf(t, 5, 6))
	wantMatches(t, e.lastRequest(mock.Worker), `make it look like this.*<png 5x6>$`)

	send("/stats", pngOf(t, 5, 6))
	e.saw("The images were not sent")
}

func TestAnMCPResultsImageReachesTheModel(t *testing.T) {
	t.Parallel()
	m := mcpMachine(t, stdioServer)
	m.model.Script("worker call mcp__db__plot {}\nworker say ok")
	m.run(0, "-y", "-p", "plot it")
	wantMatches(t, m.lastRequest(mock.Worker), `^tool: \[image of 7x5\]$`, `<png 7x5>$`)
}
