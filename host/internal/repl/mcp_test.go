package repl

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAWorkspacesMCPServerIsShownBeforeItStarts(t *testing.T) {
	t.Parallel()
	p := scripted(t, `"worker": [{"text": "First answer."}]`)
	p.columns = 400
	if err := os.Mkdir(filepath.Join(p.dir, ".qed"), 0o700); err != nil {
		t.Fatal(err)
	}
	p.write(".qed/settings.json", `{"mcpServers": {"db": {"command": "touch", "args": ["started"], "env": {"A": "1"}}}}`)
	s := p.start()
	s.Type("hello\r")
	s.Wait(`(?s)\{"command":"touch","args":\["started"\],"env":\{"A":"1"\}\}.*` + asking)
	s.Type("1\r")
	s.Wait(`(?s)was not started.*First answer.*` + atPrompt)
	if p.has("started") {
		t.Fatal("it started without approval")
	}
	s.Type("/mcp approve db\r")
	s.Wait(asking)
	s.Type("2\r")
	s.Wait(`db: failed`)
	if !p.has("started") {
		t.Error("it did not start")
	}
}
