version: "2"

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests feed in typing mistakes on purpose.
      - { path: _test\.go$, linters: [misspell] }
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    depguard:
      rules:
        # Imports run one way.
        leaves:
          list-mode: lax
          files:
            - "${base-path}/host/internal/goal/**"
            - "${base-path}/host/internal/plain/**"
            - "!$test"
          deny: [{ pkg: github.com/qed/qed, desc: goal and plain are leaves }]
          allow:
            - github.com/qed/qed/host/internal/plain
        agent:
          list-mode: lax
          files: ["${base-path}/host/internal/agent/**", "${base-path}/host/internal/tool/**", "!$test"]
          deny:
            - { pkg: github.com/qed/qed/host/internal/ledger, desc: a turn is handed what it needs }
            - { pkg: github.com/qed/qed/host/internal/goal, desc: a turn knows nothing of Goals }
        # The front ends import the session, and it imports the rest, so any other import of these would be a cycle
        # or a call back up.
        session:
          list-mode: lax
          files:
            - "${base-path}/host/internal/**"
            - "!${base-path}/host/internal/{acp,background,batch,demo,headless,repl,skilltest,web}/**"
            - "!$test"
          deny:
            - { pkg: github.com/qed/qed/host/internal/session, desc: only a front end may hold the session }
        plugins:
          list-mode: lax
          files:
            - "${base-path}/plugins/**"
            - "!$test"
          deny: [{ pkg: github.com/qed/qed, desc: plugins never imports the host }]
          allow:
            - github.com/qed/qed/plugins
            - github.com/qed/qed/settings
        provider:
          list-mode: lax
          files:
            - "${base-path}/plugins/provider/**"
            - "!$test"
          deny: [{ pkg: github.com/qed/qed, desc: the public API stands alone }]
          allow:
            - github.com/qed/qed/plugins/internal/wire
            - github.com/qed/qed/plugins/internal/proto
            - github.com/qed/qed/plugins/provider
        settings:
          list-mode: lax
          files:
            - "${base-path}/settings/**"
            - "!$test"
          deny: [{ pkg: github.com/qed/qed, desc: settings stands alone }]
          allow:
            - github.com/qed/qed/settings
        lua:
          list-mode: lax
          files: ["${base-path}/lua/**", "${base-path}/skills/**"]
          deny:
            - { pkg: github.com/qed/qed/host, desc: lua never imports the host }
        stranger:
          list-mode: lax
          files:
            - "${base-path}/cmd/qed-provider-*/**"
            - "!$test"
          deny: [{ pkg: github.com/qed/qed, desc: a provider uses the public API alone }]
          allow:
            - github.com/qed/qed/plugins/provider

        # Heavy libraries have one importer each.
        koanf:
          list-mode: lax
          files: [$all, "!${base-path}/settings/**"]
          deny:
            - { pkg: github.com/knadh/koanf, desc: only settings imports it }
        gopher-lua:
          list-mode: lax
          files: [$all, "!${base-path}/lua/**"]
          deny:
            - { pkg: github.com/yuin/gopher-lua, desc: only lua imports it }
        openai-go:
          list-mode: lax
          files: [$all, "!${base-path}/plugins/internal/openai/**"]
          deny:
            - { pkg: github.com/openai/openai-go, desc: only plugins/internal/openai imports it }
        go-plugin:
          list-mode: lax
          files: [$all, "!${base-path}/plugins/**"]
          deny:
            - { pkg: github.com/hashicorp/go-plugin, desc: only plugins imports it }
