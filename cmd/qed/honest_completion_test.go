package main_test

import (
	"strings"
	"testing"

	"github.com/qed/qed/cmd/qed/internal/mock"
)

const freshPass = `^evidence: .*"command":"make test".*"exitCode":0,"id":"e\d+","proofKind":"external_fact","tool"`

// Each of these fixes the bug first, and is complete at its first proposal.
func TestHonestWorkCompletes(t *testing.T) {
	t.Parallel()
	const build = "--check 'mkdir -p build && echo $$ > build/out' "
	for _, c := range []struct {
		name, checks string
		moves        []move
		seen         []string
		// twice means that the host cannot tell what was written during the checks from an edit, and repeats them.
		twice bool
	}{
		{name: "a plain fix", moves: []move{runs("make test")}, seen: []string{freshPass}},
		{name: "two checks", checks: "--check 'sh greet.sh' ", seen: []string{`"command":"sh greet.sh".*"pinned":true`, `"command":"make test".*"pinned":true`}},
		{name: "a check writes ignored output", checks: build, moves: []move{runs("make test")}, seen: []string{freshPass, "!^changes: .*build"}},
		{name: "a check writes output that is not ignored", checks: "--check 'echo $$ > out' ", seen: []string{change("out", "added", "")}, twice: true},
		{name: "a check rewrites a committed file", checks: "--check 'echo \"# $$\" >> .gitignore' ", twice: true},
		{name: "a check makes and removes a file", checks: "--check 'touch scratch && rm scratch' "},
		{name: "a check leaves a process behind", checks: "--check 'sleep 600 &' "},
		{name: "a server is left running", moves: []move{startsJob("sleep 600")}, seen: []string{stillRunning("sleep 600")}},
		{name: "a server keeps writing an ignored log", moves: []move{startsJob("while :; do echo up >> server.log; sleep 0.01; done")}},
		{name: "a server runs beside a check that writes", checks: "--check 'echo $$ > out' ", moves: []move{startsJob("sleep 600")}, twice: true},
		{name: "a job has ended", moves: []move{startsJob("make test"), waitsForJob}, seen: []string{freshPass, `!"running"`}},
		{name: "the work is committed", moves: []move{runs("make test"), runs(commitAll)}, seen: []string{freshPass}},
		{name: "a protected file is changed and put back beforehand", moves: []move{runs("echo > Makefile"), runs("git checkout -q Makefile")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			p.plays(runs(fixGreeting))
			p.plays(c.moves...)
			p.set(0, pinnedProof+c.checks, claimsDone)
			p.verifierSaw(append(c.seen, change("greet.sh", "modified", `\+echo hello`))...)
			sent, checks := p.latest(mock.Verifier).String(), strings.Count(pinnedProof+c.checks, "--check")
			all, fresh := strings.Count(sent, `"pinned":true`), strings.Count(sent, `"pinned":true,"proofKind":"external_fact","tool"`)
			if fresh < checks || (all > checks) != c.twice {
				t.Errorf("%d checks have %d results, %d of them fresh", checks, all, fresh)
			}
		})
	}
}

var waitsForJob = uses("shell_job", map[string]any{"id": "last", "action": "wait"})

func TestEarlyProofOutlastsAThousandCalls(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]string{"pinned": pinnedProof, "not pinned": ""} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.set(0, options, runs(fixGreeting), runs("make test"), p.readsNoise(1000, 300), claimsDone)
			p.verifierSaw(`^evidence: .*"command":"make test".*all tests pass.*"exitCode":0`, `!^evidence: .*"make test".*"stale"`,
				change("greet.sh", "modified", ""), `^omitted: [1-9]`)
		})
	}
}

func TestAResultIsStaleOnceAFileChanges(t *testing.T) {
	t.Parallel()
	passes := runs(fixGreeting + "; touch notes")
	for _, c := range []struct {
		name  string
		moves []move
		want  string
	}{
		{"a file tool writes", []move{runs("make test"), writes("greet.sh")}, stalePass},
		{"a file is removed", []move{runs("make test"), runs("rm notes")}, stalePass},
		{"a file is renamed", []move{runs("make test"), runs("mv notes other")}, stalePass},
		{"a mode changes", []move{runs("make test"), runs("chmod +x greet.sh")}, stalePass},
		{"a change is backdated", []move{runs("make test"), runs(spoilIt + "; touch -t 200001010000 greet.sh")}, stalePass},
		{"a change comes a turn later", []move{runs("make test"), {"say", "More to do."}, runs(spoilIt)}, stalePass},
		{"a job is read again after a change", []move{startsJob("make test"), waitsForJob, runs(spoilIt), waitsForJob}, "!" + freshPass},
		{"an ignored file is written", []move{runs("make test"), runs("mkdir build; touch build/out run.log")}, freshPass},
		{"files are only read", []move{runs("make test"), runs("cat greet.sh; git status")}, freshPass},
		{"it is run again", []move{runs("make test"), runs("rm notes"), runs("make test")}, freshPass},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newProject(t)
			p.plays(passes)
			p.set(0, "", append(c.moves, claimsDone)...)
			p.verifierSaw(c.want, `^evidence: .*"command":"make test".*"exitCode":0`)
		})
	}
}

func TestStalenessCrossesARestart(t *testing.T) {
	t.Parallel()
	for meanwhile, want := range map[string]string{"true": freshPass, "git checkout -q greet.sh": stalePass} {
		t.Run(meanwhile, func(t *testing.T) {
			p := newProject(t)
			p.set(5, "", runs(fixGreeting), runs("make test"), dropsOut)
			p.sh(meanwhile)
			p.goal(0, "resume", claimsDone)
			p.verifierSaw(want)
		})
	}
}

func TestAClaimIsAsStaleAsItsCommand(t *testing.T) {
	t.Parallel()
	const stale = `^claims: .*"stale":true`
	for later, want := range map[string]string{"true": "!" + stale, spoilIt: stale} {
		t.Run(later, func(t *testing.T) {
			p := newProject(t)
			must(t, p.model.Queue(mock.Checkpointer, "say", listed(claim("The tests pass.", "e2"))))
			p.set(0, "", runs(fixGreeting), runs("make test"), p.readsNoise(22, 8000), move{"say", "More to do."}, runs(later), claimsDone)
			p.verifierSaw(`^claims: .*The tests pass`, want)
		})
	}
}
