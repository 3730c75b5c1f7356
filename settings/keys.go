package settings

import (
	"slices"
	"strings"
)

// A key is one row of the table that every file is checked against before anything is merged.
type key struct {
	// name is dotted. NAME stands for a provider, server or skill of the user's choosing.
	name   string
	kind   kind
	traits trait
	// fallback is the built-in value, or nil.
	fallback any
}

type trait uint8

const (
	// restricted keys are read from user and system scope only, and system scope locks them.
	restricted trait = 1 << iota
	// union keys are lists that every scope adds to.
	union
	// shared keys are also read from Qwen Code's files.
	shared
)

func (k key) is(t trait) bool { return k.traits&t != 0 }

const (
	keyModel           = "model.name"
	keyWindow          = "model.contextWindow"
	keyEffort          = "model.reasoningEffort"
	keySilence         = "model.silenceSeconds"
	keyVerifierSilence = "goals.verifierTimeoutSeconds"
	keyVerifier        = "goals.verifierModel"
	keyCheckpointer    = "goals.checkpointModel"
	keyApprovalMode    = "tools.approvalMode"
	keyWritable        = "tools.sandbox.writable"
	keyAllow           = "permissions.allow"
	keySkills          = "skills.disabled"

	anyName = "NAME"
	billion = 1_000_000_000
	// week, in seconds, bounds the waits, which keeps them clear of overflow as durations.
	week = 7 * 24 * 60 * 60
)

var table = slices.Concat([]key{
	{keyModel, modelName, 0, nil},
	{keyWindow, whole{1, billion, false}, 0, int64(128_000)},
	{keyEffort, oneOf(efforts), 0, nil},
	{keySilence, whole{1, week, false}, 0, int64(600)},
	{"model.goalTokenBudget", whole{1, 300_000_000, true}, shared, int64(30_000_000)},
	{"model.goalMaxTurns", whole{1, 10_000, true}, shared, int64(-1)},
	{"model.goalMaxActiveMinutes", whole{1, 10_080, true}, shared, int64(-1)},
	{"model.goalCheckpointTimeoutSeconds", whole{1, 900, false}, shared, int64(180)},
	{"model.sessionTokenLimit", whole{1, billion, true}, 0, int64(-1)},
	{"model.maxToolCallsPerTurn", whole{-billion, billion, false}, 0, int64(1000)},
	{"model.maxRetrySeconds", whole{0, week, false}, 0, int64(1800)},

	{"goals.modelProposed", oneOf{"alwaysAsk", "disabled"}, restricted | shared, "alwaysAsk"},
	{keyVerifier, modelName, restricted, nil},
	{keyCheckpointer, modelName, restricted, nil},
	{keyVerifierSilence, whole{1, week, false}, 0, int64(600)},
	{"goals.notify", text{"a shell command", isLine}, restricted, nil},
	{"goals.notifyTimeoutSeconds", whole{1, 3600, false}, restricted, int64(10)},
	{"goals.baselineSeconds", whole{0, week, false}, 0, int64(300)},
	{"goals.checkTimeoutSeconds", whole{1, week, false}, 0, int64(1800)},

	{keySkills, listOf{skillName}, union | shared, []string{}},
	{skillOptions + anyName, object{}, 0, nil},

	{keyApprovalMode, approvalModes, restricted, "default"},
	{keyWritable, listOf{folder}, restricted, nil},
	{"tools.sandbox.network", boolean{}, restricted, true},

	{keyAllow, rules{}, restricted | union, []string{}},
	{"permissions.ask", rules{}, union, []string{}},
	{"permissions.deny", rules{}, union, []string{}},

	{"providers.NAME.plugin", pluginName, restricted, nil},
	{"providers.NAME.baseUrl", webAddress, restricted, nil},
	{"providers.NAME.apiKeyEnv", variableName, restricted, nil},
	{"providers.NAME.apiKeyCommand", keyCommand, restricted, nil},
	{"providers.NAME.headers", headers, restricted, nil},
	{"providers.NAME.env", environment, restricted, nil},
	{"providers.NAME.contextWindow", whole{1, billion, false}, restricted, nil},
	{"providers.NAME.prices", priceList{}, restricted, nil},
	{"providers.NAME.options", object{}, restricted, nil},
}, serverKeys)

// named reports whether the members of a top-level group are named by the user.
func named(group string) bool {
	return strings.EqualFold(group, "providers") || strings.EqualFold(group, "mcpServers")
}

// pattern spells a path as the table would.
func pattern(path []string) string {
	if len(path) > 1 && named(path[0]) {
		path = append([]string{path[0], anyName}, path[2:]...)
	}
	if len(path) > 2 && inSkillOptions(path) {
		path = append([]string{path[0], path[1], anyName}, path[3:]...)
	}
	return strings.Join(path, ".")
}

// split takes apart a checked key such as providers.my.host.baseUrl. The name may hold dots; a field never does.
func split(dotted string) (group, name, field string) {
	group, field, _ = strings.Cut(dotted, ".")
	if i := strings.LastIndexByte(field, '.'); named(group) && i >= 0 {
		return group, field[:i], field[i+1:]
	}
	return group, "", field
}

// lookup returns the row of a dotted key, or the zero key.
func lookup(dotted string) key {
	if group, name, field := split(dotted); name != "" {
		dotted = group + "." + anyName + "." + field
	}
	for _, k := range table {
		if k.name == dotted {
			return k
		}
	}
	return key{}
}
