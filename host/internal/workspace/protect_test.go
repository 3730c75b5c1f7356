package workspace

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

const guarded = `mkdir -p tests/deep src ci ../linked 'app/[id]'; echo tests >.gitignore; echo check >Makefile
echo t >tests/deep/t; echo s >src/s.go; echo t >src/s_test.go; echo c >ci/check; echo p >'app/[id]/page'; echo o >'tests/"odd'
echo data >../data; echo x >../linked/x; ln -s ../../data tests/data; ln -s ../../linked tests/linked; ln -s . tests/loop`

var guards = []string{"./Makefile", "tests/", "**/*_test.go", "ci/check", "app/[id]/page"}

// protect returns what would be read back from the journal.
func (p *project) protect(earlier Protected, globs ...string) (stored Protected) {
	p.Helper()
	made, err := Protect(p.Context(), p.home, p.dir, globs, earlier)
	p.ok(err)
	data, err := json.Marshal(made)
	p.ok(err)
	p.ok(json.Unmarshal(data, &stored))
	return stored
}

func (p *project) compare(pr Protected, since Comparison, want string) Comparison {
	p.Helper()
	c, err := pr.Compare(p.Context(), p.dir, since)
	p.ok(err)
	p.equal(fmt.Sprint(c.Violations), "["+want+"]")
	return c
}

func TestAProtectedChangeIsSeenWhateverMadeIt(t *testing.T) {
	for script, want := range map[string]string{
		"echo x >src/s.go; echo x >src/out; echo x >ci/log; echo x >out; git init -q": "",

		"cp -p Makefile ../r; echo kcehc >Makefile; touch -r ../r Makefile": "Makefile was modified",
		"mv Makefile M; ln -s M Makefile":                                   "Makefile was modified",
		"chmod +x Makefile":                                                 "Makefile was modified",
		"rm Makefile; mkfifo Makefile":                                      "Makefile was modified",
		"rm tests/deep/t":                                                   "tests/deep/t was deleted",
		"mkdir n; : >n/n_test.go":                                           "n/n_test.go was added",
		"echo x >../data":                                                   "tests/data was modified",
		"cp ../data ../same; ln -sf ../../same tests/data":                  "tests/data was modified",
		": >../linked/y":                                                    "tests/linked/y was added",
		"mv ci c; ln -s c ci":                                               "ci was added",
		"echo x >'app/[id]/page'":                                           "app/[id]/page was modified",
		`rm 'tests/"odd'`:                                                   `"tests/\"odd" was deleted`,
		"echo true >Makefile; echo check >Makefile":                         "Makefile was touched and put back",
		"mv Makefile M; echo true >Makefile; mv M Makefile":                 "Makefile was touched and put back",
		"echo x >../data; echo data >../data":                               "tests/data was touched and put back",
		": >tests/shim; rm tests/shim":                                      "tests/ was touched and put back",
		"mv ci c; mkdir ci; echo true >ci/check; rm -r ci; mv c ci":         "ci/ was touched and put back",
	} {
		p := newProject(t, guarded)
		pr := p.protect(Protected{}, guards...)
		first := p.compare(pr, Comparison{}, "")
		p.sh(script)
		p.compare(pr, first, want)
		if strings.HasSuffix(want, string(Touched)) {
			want = ""
		}
		p.compare(pr, Comparison{}, want)
	}
}

func TestEditLaundersNothing(t *testing.T) {
	p := newProject(t, guarded)
	pr := p.protect(Protected{}, "tests/**", "Makefile", "ci")
	p.sh(`echo x >'tests/"odd'; : >tests/new; rm Makefile; echo x >ci/check; echo x >src/s.go`)
	pr = p.protect(pr, "tests", "Makefile", "src/*.go")
	p.compare(pr, Comparison{}, `"tests/\"odd" was modified Makefile was deleted tests/new was added`)
	p.compare(p.protect(pr), Comparison{}, "")
}

func TestEachProtectGlobMustMatch(t *testing.T) {
	p := newProject(t, guarded)
	for text, want := range map[string]string{"*_test.go": "matches no file", "[": "matches no file", "../data": "inside", "/": "inside", "": "inside"} {
		if _, err := Protect(t.Context(), p.home, p.dir, []string{"Makefile", text}, Protected{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if pr := p.protect(Protected{}, p.dir+"/Makefile", "{ci/check,src/s.go}", "a*/*/page"); len(pr.Files) != 4 {
		t.Errorf("protected %v", pr.Files)
	}
}

func TestProtectionLeavesOutGitAndQed(t *testing.T) {
	p := newProject(t, "echo a >a; mkdir .qed; git init -q")
	p.home = p.dir + "/.qed"
	pr := p.protect(Protected{}, ".", ".git/config")
	p.sh("git add a; : >.qed/journal; git config a.b c")
	p.compare(pr, Comparison{}, ".git/config was modified")
}

func TestProtectionCoversAPathByAnyName(t *testing.T) {
	p := newProject(t, guarded+"; ln -s tests alias; ln -s work ../door")
	pr := p.protect(Protected{}, guards...)
	for path, want := range map[string]bool{
		"Makefile": true, "src/../Makefile": true, p.dir + "/tests/new/file": true, "alias/new": true, "../door/Makefile": true,
		"tests/linked/x": true, "new/a_test.go": true, "app/[id]/page": true,
		"src/Makefile": false, "tests2/a": false, "ci/other": false, "../a_test.go": false,
	} {
		if pr.Covers(p.dir, path) != want {
			t.Errorf("Covers(%s) = %v", path, !want)
		}
	}
}

func TestProtectedVersion1(t *testing.T) {
	p := newProject(t, "echo old >a; ln -s a link")
	data, err := os.ReadFile("testdata/protected-v1.json")
	p.ok(err)
	var pr Protected
	p.ok(json.Unmarshal(data, &pr))
	p.compare(pr, Comparison{}, "")
	p.sh("echo new >a")
	p.compare(pr, Comparison{}, "a was modified link was modified")
}
