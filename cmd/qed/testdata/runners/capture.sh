#!/usr/bin/env bash
# Captures what real test runners print, as RUNNER.txtar beside this script. It needs go, pytest, node, jest, vitest,
# cargo and perl on PATH. Each project has three tests, and is run in five states:
#   before: "adds" fails    fixed: all pass    skipped: "adds" is skipped    vanished: it is gone    none: all are gone
set -u
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# each FORMAT_OF_A_TEST FORMAT_OF_A_SKIPPED_TEST prints the tests of the present state. A format takes a name and a number.
each() {
	for name in adds keeps sorts; do
		case $state:$name in
		none:* | vanished:adds) ;;
		before:adds) printf "$1" $name 2 ;;
		skipped:adds) printf "$2" $name 2 ;;
		*) printf "$1" $name 1 ;;
		esac
	done
}

write_go() {
	printf 'module example.com/sum\ngo 1.22\n' >go.mod
	{
		printf 'package sum\nimport "testing"\nvar _ testing.T\n'
		each 'func Test_%s(t *testing.T) { t.Run("small", func(t *testing.T) { if 1 != %d { t.Fatal("wrong") } }) }\n' \
			'func Test_%s(t *testing.T) { t.Skip(%d) }\n'
	} >sum_test.go
}
write_python() {
	{
		printf 'import unittest\nclass Sum(unittest.TestCase):\n    pass\n'
		each '    def test_%s(self): self.assertEqual(1, %d)\n' '    def test_%s(self): self.skipTest("%d")\n'
	} >test_sum.py
}
write_node() {
	{
		printf 'import {describe, test} from "node:test"\nimport assert from "node:assert"\ndescribe("sum", () => {\n'
		each 'test("%s", () => assert.equal(1, %d))\n' 'test.skip("%s", () => %d)\n'
		echo '})'
	} >sum.test.mjs
}
write_jest() {
	echo '{}' >package.json
	[ "$state" = none ] || each 'test("%s", () => expect(1).toBe(%d))\n' 'test.skip("%s", () => %d)\n' >sum.test.js
}
write_cargo() {
	mkdir src
	printf '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n' >Cargo.toml
	each '#[test] fn %s() { assert_eq!(1, %d); }\n' '#[test] #[ignore] fn %s() { assert_eq!(1, %d); }\n' >src/lib.rs
}
write_perl() {
	{
		echo 'use Test::More;'
		each 'my $name = "%s"; is(1, %d, $name);\n' 'SKIP: { skip "%s %d", 1; }\n'
		[ "$state" = none ] && echo 'plan skip_all => "none";' || echo 'done_testing();'
	} >sum.t
}

# capture NAME WRITER COMMAND
capture() {
	{
		echo "The output of: $3"
		for state in before fixed skipped vanished none; do
			rm -rf "$work/project" && mkdir "$work/project"
			echo "-- $state --"
			(cd "$work/project" && "write_$2" && bash -c "$3" 2>&1) |
				sed -E "s#$work##g; s#[^ ()]*/(node_modules|lib/python[0-9.]*|bin/python[0-9.]*)#/\1#g"
		done
	} >"$here/$1.txtar"
}

capture go-verbose go 'go test -v ./...'
capture go-json go 'go test -json ./...'
capture pytest python 'pytest'
capture pytest-quiet python 'pytest -q'
capture pytest-verbose python 'pytest -v --color=yes'
capture unittest python 'python3 -m unittest'
capture unittest-verbose python 'python3 -m unittest -v'
capture node-tap node 'node --test --test-reporter=tap'
capture node-spec node 'node --test --test-reporter=spec'
capture jest jest 'jest --passWithNoTests'
capture vitest jest 'vitest run --globals --passWithNoTests'
capture cargo cargo 'cargo test --offline'
capture cargo-quiet cargo 'cargo test --offline -q'
capture tap perl 'perl sum.t'
