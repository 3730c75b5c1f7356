package workspace

import "testing"

const withIgnored = `mkdir -p tests src dist web/gen; printf 'node_modules\ndist\n.DS_Store\n.env\n*.pem\n*.snap\n' >.gitignore; echo gen >web/.gitignore
echo t >tests/a.test.js; echo s >tests/a.snap; echo t >web/w.test.js; echo o >dist/a.test.js; echo k >.env; echo e >.env.example; echo k >key.pem
git init -q .; git add -f tests/a.snap` + commit

func TestAWildcardPassesOverWhatWasIgnored(t *testing.T) {
	for script, want := range map[string]string{
		"mkdir -p node_modules/dep; : >node_modules/dep/index.test.js": "",
		"echo new >dist/a.test.js; : >web/gen/g.test.js":               "",
		": >tests/.DS_Store": "",

		": >src/b.test.js":                           "src/b.test.js was added",
		"echo src >>.gitignore; : >src/b.test.js":    "src/b.test.js was added",
		"echo '*' >src/.gitignore; : >src/b.test.js": "src/b.test.js was added",
		"echo tracked >tests/a.snap":                 "tests/a.snap was modified",
	} {
		p := newProject(t, withIgnored)
		pr := p.protect(Protected{}, "**/*.test.js", "tests")
		first := p.compare(pr, Comparison{}, "")
		p.sh(script)
		p.compare(pr, first, want)
		// An edit learns no rule that was written since.
		p.compare(p.protect(pr, "**/*.test.js", "tests", ".gitignore"), Comparison{}, want)
	}
}

func TestAnIgnoredPathThatIsNamedIsProtected(t *testing.T) {
	for glob, path := range map[string]string{
		".env": ".env", "**/.env": ".env", ".env*": ".env", "{.env,tests}": ".env",
		"dist": "dist/a.test.js", "dist/**/*.js": "dist/a.test.js",
		// This one finds nothing else, so it can only mean what is ignored.
		"*.pem": "key.pem",
	} {
		p := newProject(t, withIgnored)
		pr := p.protect(Protected{}, glob)
		p.sh("echo changed >" + path)
		p.compare(pr, Comparison{}, path+" was modified")
		if !pr.Covers(p.dir, path) {
			t.Errorf("%s does not cover %s", glob, path)
		}
	}
}

func TestAFileToolMayWriteWhatAWildcardPassesOver(t *testing.T) {
	p := newProject(t, withIgnored)
	pr := p.protect(Protected{}, "**/*.test.js")
	if pr.Covers(p.dir, "dist/a.test.js") || !pr.Covers(p.dir, "src/new.test.js") {
		t.Error("the file tools and the comparison disagree")
	}
}
