// Command generate writes the table of package catalog from a release of charm.land/catwalk, whose authors keep
// such facts up to date. Linking that module instead would add 700 KB of JSON to qed, all parsed at first use.
//
//	go run ./generate VERSION FILE
package main

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

const module = "charm.land/catwalk"

type server struct {
	ID       string
	Endpoint string `json:"api_endpoint"`
	Models   []model
}

type model struct {
	ID        string
	Window    int     `json:"context_window"`
	MaxOutput int     `json:"default_max_tokens"`
	Images    bool    `json:"supports_attachments"`
	Input     float64 `json:"cost_per_1m_in"`
	Output    float64 `json:"cost_per_1m_out"`
	CachedA   float64 `json:"cost_per_1m_in_cached"`
	CachedB   float64 `json:"cost_per_1m_out_cached"`
}

// The source gives a variable in place of these addresses.
var hosts = map[string]string{"openai": "api.openai.com", "anthropic": "api.anthropic.com", "gemini": "generativelanguage.googleapis.com"}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate VERSION FILE")
	}
	table, err := generate(module + "@" + os.Args[1])
	if err == nil {
		err = os.WriteFile(os.Args[2], []byte(table), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate(release string) (string, error) {
	download := exec.Command("go", "mod", "download", "-json", release)
	download.Dir = os.TempDir() // Outside the module, so that go.sum stays as it is.
	out, err := download.Output()
	// Go complains of a release that is written for a newer compiler, but only the data is needed, and that has come.
	var downloaded struct{ Zip string }
	if json.Unmarshal(out, &downloaded) != nil || downloaded.Zip == "" {
		return "", fmt.Errorf("cannot download %s: %w\n%s", release, err, out)
	}
	source, err := zip.OpenReader(downloaded.Zip)
	if err != nil {
		return "", err
	}
	defer source.Close()
	files, _ := fs.Glob(source, release+"/internal/providers/configs/*.json")
	if len(files) == 0 {
		return "", fmt.Errorf("%s has moved its lists of models", release)
	}
	var table strings.Builder
	fmt.Fprintf(&table, "# Generated from %s (MIT licence, copyright Charmbracelet, Inc). DO NOT EDIT.\n", release)
	table.WriteString("# Under each host: model, context window, output limit, text only (t or f); dollars for a million input, cached, cache-written and output tokens.\n")
	for _, file := range files {
		var s server
		data, err := fs.ReadFile(source, file)
		if err := cmp.Or(err, json.Unmarshal(data, &s)); err != nil {
			return "", fmt.Errorf("%s: %w", file, err)
		}
		endpoint, _ := url.Parse(s.Endpoint)
		// A plan for coding is paid by the month, at the same host as the API that is paid by the token.
		if host := cmp.Or(hosts[s.ID], endpoint.Hostname()); host != "" && s.ID != "zhipu-coding" && s.ID != "opencode-go" {
			fmt.Fprintf(&table, "@%s\n%s", host, strings.Join(rows(s.Models), ""))
		}
	}
	return table.String(), nil
}

func rows(models []model) (rows []string) {
	for _, m := range models {
		if m.Window <= 0 || strings.ContainsAny(m.ID, "@ \n") {
			continue
		}
		row := fmt.Sprintf("%s %d %d %.1s", m.ID, m.Window, m.MaxOutput, strconv.FormatBool(!m.Images))
		// The source writes a price that it does not know as 0.
		if m.Input > 0 && m.Output > 0 {
			read, write := m.cachePrices()
			row += fmt.Sprintf(" %.6g %.6g %.6g %.6g", m.Input, read, write, m.Output)
		}
		rows = append(rows, row+"\n")
	}
	slices.Sort(rows)
	return rows
}

// cachePrices goes by the amounts, because the source's two fields mean a read for some servers and a write for others.
// A read costs less than plain input, and a write up to twice as much.
func (m model) cachePrices() (read, write float64) {
	read, write = m.Input, m.Input
	for _, price := range []float64{m.CachedA, m.CachedB} {
		switch {
		case 0 < price && price < read:
			read = price
		case write < price && price <= 2*m.Input:
			write = price
		}
	}
	return read, write
}
