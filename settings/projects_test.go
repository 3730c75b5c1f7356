package settings

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

func TestAnUntrustedWorkspaceContributesNothing(t *testing.T) {
	m := newMachine(t)
	m.write(m.project, `{broken`)
	m.write(m.qwenProject, `{"model":{"goalMaxTurns":3}}`)
	s := m.loadWith(Options{})
	m.same(row{s.Trusted, s.TrustDecided(), s.GoalMaxTurns}, row{false, false, -1})
	m.wantWarning(s, m.project, "not trusted", "--trust")
	m.wantWarning(s, m.qwenProject, "not trusted")
}

func TestInTheHomeFolderTheFileIsTheUsers(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"tools":{"approvalMode":"plan"}, "model":{"name":"ollama:a"}}`)
	m.write(m.qwenUser, `{"goals":{"modelProposed":"disabled"}}`)
	for _, trust := range []bool{false, true} {
		s := m.loadWith(Options{Workspace: m.home, Trust: trust})
		m.same(row{s.ApprovalMode, s.VerifierModel, len(s.Warnings)}, row{"plan", Model{}, 0})
	}
}

func TestTrustCoversASubtreeByItsRealPath(t *testing.T) {
	m := newMachine(t)
	inner, sibling := m.workspace+"/a/b", m.workspace+"2"
	must(t, os.MkdirAll(inner, 0o755))
	must(t, os.Mkdir(sibling, 0o755))
	must(t, os.Symlink(sibling, m.workspace+"/out"))
	must(t, os.Symlink(inner, sibling+"/in"))
	at := func(folder string) *Settings { return m.loadWith(Options{Workspace: folder}) }
	state := func(folder string) row { return row{at(folder).Trusted, at(folder).TrustDecided()} }
	trusted, refused, open := row{true, true}, row{false, true}, row{false, false}

	m.same(row{m.load().Trusted, state(m.workspace)}, row{true, open})
	must(t, at(m.workspace).Trust())
	m.same(row{state(inner), state(sibling + "/in"), state(sibling), state(m.workspace + "/out")}, row{trusted, trusted, open, open})

	must(t, at(m.workspace+"/a").Untrust())
	m.same(row{state(m.workspace), state(m.workspace + "/a"), state(inner)}, row{trusted, refused, open})

	s := at(m.workspace)
	must(t, s.Untrust())
	m.same(row{s.Trusted, state(m.workspace)}, row{false, open})
	must(t, s.Distrust())
	must(t, at(inner).Trust())
	m.same(row{s.TrustDecided(), state(m.workspace), state(inner)}, row{true, refused, trusted})
}

func TestAlwaysAllowIsPerProject(t *testing.T) {
	m := newMachine(t)
	s := m.load()
	must(t, s.AlwaysAllow("Bash(make)"))
	must(t, s.AlwaysAllow("Bash(make)"))
	m.same(row{s.Allow, m.load().Allow, m.loadWith(Options{Workspace: m.home}).Allow}, row{row{"Bash(make)"}, row{"Bash(make)"}, row{}})
	info, err := os.Stat(s.projectsFile())
	must(t, err)
	m.same(row{info.Mode(), m.loadWith(Options{}).Trusted}, row{0o600, false})
}

func TestServerApprovalIsForTheExactEntry(t *testing.T) {
	m := newMachine(t)
	m.write(m.user, `{"mcpServers":{"mine":{"command":"a"}}}`)
	m.write(m.project, `{"mcpServers":{"theirs":{"command":"b","env":{"A":"1"}}}}`)
	s := m.load()
	m.same(row{s.ServerApproved("mine"), s.ServerApproved("theirs"), s.ServerApproved("none")}, row{true, false, false})
	must(t, s.ApproveServer("theirs"))
	m.write(m.project, `{"mcpServers":{"theirs":{"env":{"A":"1"}, /* moved */ "command":"b"}}}`)
	m.same(row{s.ServerApproved("theirs"), m.load().ServerApproved("theirs")}, row{true, true})
	m.write(m.project, `{"mcpServers":{"theirs":{"command":"b","env":{"A":"2"}}}}`)
	m.same(m.load().ServerApproved("theirs"), false)
}

func TestVersion1StaysReadable(t *testing.T) {
	m := newMachine(t)
	p, err := readProjects("testdata/projects-v1.json")
	must(t, err)
	app := p.Folders["/src/app"]
	m.same(row{p.trusts("/src/app", "/src/app"), p.trusts("/src/vendor/x", "/src/vendor/x"), app.Allow, app.Servers["docs"]},
		row{true, false, row{"Bash(go test *)"}, MCPServer{Command: "docs-server", Args: []string{"--stdio"}}.digest()})
}

func TestAnUnreadableRecordIsNeverOverwritten(t *testing.T) {
	m := newMachine(t)
	s := m.load()
	for content, advice := range map[string]string{`{"version":2,"folders":[]}`: "upgrade", `{"version":1,`: "damaged", `{}`: "no version"} {
		m.write(s.projectsFile(), content)
		m.refuses(Options{}, s.projectsFile(), advice)
		m.same(row{s.Trust() != nil, m.read(s.projectsFile())}, row{true, content})
	}
}

func TestProcessesWritingAtOnceLoseNothing(t *testing.T) {
	const writers, each = 3, 10
	if id := os.Getenv("TEST_WRITER"); id != "" {
		s, err := Load(Options{})
		must(t, err)
		for i := range each {
			must(t, s.AlwaysAllow(fmt.Sprintf("Bash(%s %d)", id, i)))
		}
		return
	}
	m := newMachine(t)
	self, err := os.Executable()
	must(t, err)
	var running []*exec.Cmd
	for id := range writers {
		cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$")
		cmd.Dir, cmd.Env = m.workspace, append(os.Environ(), fmt.Sprint("TEST_WRITER=", id))
		must(t, cmd.Start())
		running = append(running, cmd)
	}
	for _, cmd := range running {
		must(t, cmd.Wait())
	}
	m.same(len(m.load().Allow), writers*each)
}

func TestAWorktreeSharesItsProjectsTrustAndRules(t *testing.T) {
	m := newMachine(t)
	tree := m.workspace + "-tree"
	must(t, os.Mkdir(tree, 0o755))
	m.write(m.project, `{"permissions":{"deny":["Bash(rm *)"]}}`)
	inTree := func() *Settings {
		return m.loadWith(Options{Workspace: tree, ProjectOf: func(_, _ string) string { return m.workspace }})
	}
	must(t, inTree().Trust())
	must(t, inTree().AlwaysAllow("Bash(make)"))
	main := m.loadWith(Options{})
	m.same(row{main.Trusted, main.Allow, inTree().Deny}, row{true, row{"Bash(make)"}, row{"Bash(rm *)"}})
	must(t, main.Untrust())
	m.same(row{inTree().Trusted}, row{false})

	// The first release stored these under the worktree's own path.
	alone := m.loadWith(Options{Workspace: tree})
	must(t, alone.Trust())
	must(t, alone.AlwaysAllow("Bash(ls)"))
	m.same(row{inTree().Trusted, inTree().Allow}, row{true, row{"Bash(make)", "Bash(ls)"}})
	must(t, inTree().Untrust())
	m.same(row{inTree().Trusted}, row{false})
}
