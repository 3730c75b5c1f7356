GO     ?= go
PREFIX ?= $(HOME)/.local
BINDIR ?= $(PREFIX)/bin
BENCH  ?= .
SEED   ?= 2

# No C anywhere: the binaries are static, and building and testing share one cache.
export CGO_ENABLED := 0

commit := $(shell git describe --always --dirty --exclude '*' 2>/dev/null)
build  := $(GO) build -ldflags "-s -w -X github.com/qed/qed/host.commit=$(commit)"

.PHONY: build demo run test crash install lint bench clean

build:
	$(build) -o bin/ ./cmd/qed

demo: build
	bin/qed demo $(ARGS)

run: build
	bin/qed $(ARGS)

test:
	$(GO) test ./...

crash:
	$(GO) test ./cmd/qed -count 1 -run TestL11KillAnywhere -kills 200 -kills.seed $(SEED)

# ./cmd/... holds test support too, but only main packages are written out.
install:
	$(build) -o "$(DESTDIR)$(BINDIR)/" ./cmd/...
	@echo "Installed in $(DESTDIR)$(BINDIR)"
	@case ":$$PATH:" in *":$(BINDIR):"* | *":$(BINDIR)/:"*) ;; *) \
		echo 'That folder is not on your PATH. Add this to your shell profile:'; \
		echo '  export PATH="$(BINDIR):$$PATH"' ;; \
	esac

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
	rm -rf bin
