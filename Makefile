GO     ?= go
PREFIX ?= $(HOME)/.local
BINDIR ?= $(PREFIX)/bin
BENCH  ?= .
SEED   ?= 2
DIST   ?= dist
EXECS  ?= 5000
PKGS   ?= ./...

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# No C anywhere: the binaries are static, and building and testing share one cache.
export CGO_ENABLED := 0

commit := $(shell git describe --always --dirty --abbrev=12 --exclude '*' 2>/dev/null)
build  := $(GO) build -ldflags "-s -w -X github.com/qed/qed/host.commit=$(commit)"
sha256 := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

.PHONY: build demo run test race fuzz crash proposals install dist distcheck lint bench clean

build:
	$(build) -o bin/ ./cmd/qed

demo: build
	bin/qed demo $(ARGS)

run: build
	bin/qed $(ARGS)

# On a cold cache, the end-to-end tests spend minutes of their time building the programs.
test:
	$(GO) test -timeout 30m ./...

# GOFLAGS reaches the programs that the tests build. Each process writes its reports to a file, so a race
# counts even in one whose output and exit code nobody reads. The detector needs a C compiler.
race:
	@reports=$$(mktemp -d); trap 'rm -rf "$$reports"' EXIT; \
	CGO_ENABLED=1 GOFLAGS="$$($(GO) env GOFLAGS) -race" GORACE="log_path=$$reports/race atexit_sleep_ms=0" \
		$(GO) test -count 1 -timeout 40m $(PKGS) $(ARGS); status=$$?; \
	if cat "$$reports"/* 2>/dev/null; then echo "FAIL: the race detector reported the above" >&2; exit 1; fi; \
	exit $$status

# The properties of a Goal are checked with SEED, where `make test` always uses 1.
# go test fuzzes one target at a time. It keeps a failing input under the package's testdata/fuzz.
# The seed, one worker and an empty corpus make runs much alike; coverage still varies a little. SEED and EXECS go further.
fuzz:
	$(GO) test ./host/internal/goal -count 1 -rapid.seed $(SEED) -rapid.checks $(EXECS)
	@set -e; corpus=$$(mktemp -d); trap 'rm -rf "$$corpus"' EXIT; \
	for dir in $$($(GO) list -f '{{.Dir}}' $(PKGS)); do \
		for target in $$(cat "$$dir"/*.go | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do \
			echo "$$target"; \
			GODEBUG=fuzzseed=$(SEED) $(GO) test "$$dir" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(EXECS)x \
				-fuzzminimizetime 100x -parallel 1 -test.fuzzcachedir "$$corpus"; \
		done; \
	done

crash:
	$(GO) test ./cmd/qed -count 1 -run TestKillAnywhere -kills 200 -kills.seed $(SEED)

# ./cmd/... holds test support too, but only main packages are written out.
install:
	$(build) -o "$(DESTDIR)$(BINDIR)/" ./cmd/...
	@echo "Installed in $(DESTDIR)$(BINDIR)"
	@case ":$$PATH:" in *":$(BINDIR):"* | *":$(BINDIR)/:"*) ;; *) \
		echo 'That folder is not on your PATH. Add this to your shell profile:'; \
		echo '  export PATH="$(BINDIR):$$PATH"' ;; \
	esac

# git archive gives every entry the commit's time and a fixed owner and order, whichever tar the machine has.
dist:
	@test -n "$(commit)" || { echo "make dist needs a git clone: the archives are named after the commit" >&2; exit 1; }
	@mkdir -p "$(DIST)" && rm -f "$(DIST)"/qed-*.tar.gz "$(DIST)/SHA256SUMS"
	@set -e; stage=$$(mktemp -d); trap 'rm -rf "$$stage"' EXIT; \
	for platform in $(PLATFORMS); do \
		name=qed-$(commit)-$$platform; \
		echo "$(DIST)/$$name.tar.gz"; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(build) -trimpath -buildvcs=false -o "$$stage/" ./cmd/...; \
		git -c tar.umask=022 -c core.autocrlf=false archive --prefix "$$name/" --output "$(DIST)/$$name.tar.gz" \
			--add-file "$$stage/qed" --add-file "$$stage/qed-provider-anthropic" HEAD README.md docs plugins/proto/provider.proto; \
	done
	cd "$(DIST)" && $(sha256) qed-*.tar.gz > SHA256SUMS

distcheck:
	$(GO) test ./cmd/qed -count 1 -timeout 30m -run TestRelease -release

# Records anew the requests that `qed verifier test` sends. It needs npm and python3.
proposals:
	QED_RECORD=1 $(GO) test -count 1 ./cmd/qed -run TestEachRecordedProposal

lint:
	@for tool in golangci-lint luacheck; do \
		command -v $$tool >/dev/null || { echo "make lint needs $$tool on PATH; .ci/run shows how to install it" >&2; exit 1; }; \
	done
	$(GO) vet ./...
	golangci-lint run ./...
	luacheck .

bench:
	$(GO) test -run '^$$' -bench '$(BENCH)' -benchmem -p 1 ./...

clean:
	rm -rf bin dist
