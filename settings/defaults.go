package settings

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

var presets = []struct{ name, plugin, baseURL, keyVariable string }{
	{"openai", "openai", "https://api.openai.com/v1", "OPENAI_API_KEY"},
	{"anthropic", "anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"},
	{"ollama", "openai", "http://localhost:11434/v1", "OLLAMA_API_KEY"},
	{"llamacpp", "openai", "http://localhost:8080/v1", "LLAMA_API_KEY"},
	{"openrouter", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	{"dashscope", "openai", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"},
	{"deepseek", "openai", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"},
	{"gemini", "openai", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"},
	{"replay", "replay", "", ""},
}

func defaults() layer {
	values := map[string]any{keyWritable: buildCaches()}
	for _, k := range table {
		if k.fallback != nil {
			values[k.name] = k.fallback
		}
	}
	for _, p := range presets {
		prefix := "providers." + p.name + "."
		values[prefix+"plugin"] = p.plugin
		if p.baseURL != "" {
			values[prefix+"baseUrl"], values[prefix+"apiKeyEnv"] = p.baseURL, p.keyVariable
		}
	}
	return layer{Source{Scope: scopeDefault}, values}
}

// buildCaches lists where common build tools keep downloads and results; they need not exist. It leaves
// out the tools' bin folders and configuration, through which a command could outlive the sandbox.
func buildCaches() []string {
	home, _ := os.UserHomeDir()
	cache, _ := os.UserCacheDir()
	env := os.Getenv
	in := func(parent, name string) string {
		if parent == "" {
			return ""
		}
		return filepath.Join(parent, name)
	}
	gopath := cmp.Or(append(filepath.SplitList(env("GOPATH")), in(home, "go"))...)
	cargo := cmp.Or(env("CARGO_HOME"), in(home, ".cargo"))
	gradle := cmp.Or(env("GRADLE_USER_HOME"), in(home, ".gradle"))
	data := cmp.Or(env("XDG_DATA_HOME"), in(home, ".local/share"))
	return slices.DeleteFunc([]string{
		cmp.Or(env("GOCACHE"), in(cache, "go-build")),
		cmp.Or(env("GOMODCACHE"), in(gopath, "pkg/mod")),
		in(gopath, "pkg/sumdb"),
		cmp.Or(env("GOLANGCI_LINT_CACHE"), in(cache, "golangci-lint")),
		cmp.Or(env("npm_config_cache"), env("NPM_CONFIG_CACHE"), in(home, ".npm")),
		cmp.Or(env("YARN_CACHE_FOLDER"), in(cache, "yarn")),
		in(cmp.Or(env("PNPM_HOME"), in(data, "pnpm")), "store"),
		in(cargo, "registry"),
		in(cargo, "git"),
		env("CARGO_TARGET_DIR"),
		cmp.Or(env("PIP_CACHE_DIR"), in(cache, "pip")),
		cmp.Or(env("UV_CACHE_DIR"), in(cache, "uv")),
		// Gradle's home is not granted whole, because its init scripts and gradle.properties lie there.
		in(gradle, "caches"), in(gradle, "native"), in(gradle, "daemon"), in(gradle, "workers"),
		in(gradle, "wrapper"), in(gradle, "notifications"), in(gradle, ".tmp"),
		in(home, ".m2/repository"),
		cmp.Or(env("CCACHE_DIR"), in(cache, "ccache")),
	}, func(path string) bool { return !isRooted(path) })
}
