package lua

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed template qed.d.lua
var templates embed.FS

// CheckName says why no skill can have a name, if none can. reserved are the built-in commands.
func CheckName(name string, reserved []string) error {
	switch {
	case slices.ContainsFunc(reserved, func(command string) bool { return strings.TrimPrefix(command, "/") == name }):
		return fmt.Errorf("/%s is a built-in command; give the skill another name", name)
	case name == "" || strings.ContainsFunc(name, notInName):
		return errors.New("a skill's name may hold only - _ . : and letters and digits")
	case strings.HasPrefix(name, "."):
		return errors.New("a skill's name cannot begin with a dot")
	}
	return nil
}

// Create writes a working skill, its test and the language server's definitions in a new folder below parent.
// It returns the paths of the skill and of the test. The name must have passed CheckName.
func Create(parent, name string) (skill, test string, err error) {
	folder := filepath.Join(parent, name)
	for _, path := range []string{folder, folder + ".lua"} {
		if exists(path) {
			return "", "", fmt.Errorf("%s exists already", path)
		}
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", "", err
	}
	const testFile = "skill" + testSuffix
	for file, template := range map[string]string{
		luaFile: "template/" + luaFile, testFile: "template/" + testFile, ".luarc.json": "template/luarc.json", "qed.d.lua": "qed.d.lua",
	} {
		data, _ := templates.ReadFile(template) // What is embedded can be read.
		if strings.HasPrefix(template, "template/") {
			data = bytes.ReplaceAll(data, []byte("NAME"), []byte(name))
		}
		if err := os.WriteFile(filepath.Join(folder, file), data, 0o666); err != nil {
			return "", "", errors.Join(err, os.RemoveAll(folder))
		}
	}
	return filepath.Join(folder, luaFile), filepath.Join(folder, testFile), nil
}
