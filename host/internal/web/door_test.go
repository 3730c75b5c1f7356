package web

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/event"
)

func TestEveryPathIsBehindTheDoor(t *testing.T) {
	s := newSite(t, "").serve(false)
	port := s.origin[strings.LastIndex(s.origin, ":")+1:]
	token, cookie := "?token="+s.token, "qed-"+port+"="+s.token
	for name, c := range map[string]struct {
		want   int
		query  string
		header []string
	}{
		"no token":              {401, "", nil},
		"an empty token":        {401, "?token=", nil},
		"a short token":         {401, token[:len(token)-1], nil},
		"a wrong token":         {401, token + "x", []string{"Cookie", cookie}},
		"a wrong cookie":        {401, "", []string{"Cookie", cookie + "x"}},
		"another port's cookie": {401, "", []string{"Cookie", "qed-1=" + s.token}},
		"a foreign Host":        {403, token, []string{"Host", "site.example:" + port}},
		"a Host with no port":   {403, token, []string{"Host", "127.0.0.1"}},
		"a foreign Origin":      {403, token, []string{"Origin", "http://site.example"}},
		"a null Origin":         {403, token, []string{"Origin", "null"}},
		"another port's Origin": {403, "", []string{"Cookie", cookie, "Origin", "http://127.0.0.1:1"}},
		"another port's image":  {403, "", []string{"Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "image"}},
	} {
		for _, route := range []string{
			"GET /", "GET /page/main.js", "GET /events", "GET /receipt", "GET /diff", "GET /unknown",
			"POST /message", "POST /goal", "POST /answer", "POST /interrupt", "POST /input", "GET /review", "GET /draft", "POST /draft", "POST /session",
		} {
			method, path, _ := strings.Cut(route, " ")
			status, header, body := s.send(method, s.origin+path+c.query, nil, c.header...)
			if status != c.want || header.Get("Set-Cookie") != "" || strings.Contains(body, s.token) {
				t.Errorf("%s with %s: %d %v %s", route, name, status, header, body)
			}
		}
	}

	status, header, _ := s.send("GET", s.url("/"), nil)
	if status != 200 || header.Get("Set-Cookie") != cookie+"; Path=/; HttpOnly; SameSite=Strict" || header.Get("Content-Security-Policy") != policy {
		t.Errorf("the printed address: %d %v", status, header)
	}
	for want, header := range map[int][]string{204: {"Host", "localhost:" + port, "Origin", "http://localhost:" + port}, 403: nil} {
		if status, _, body := s.send("POST", s.origin+"/interrupt", nil, append(header, "Cookie", cookie)...); status != want {
			t.Errorf("the cookie with %q: %d %s", header, status, body)
		}
	}
}

func TestBadRequestsAreRefusedAndTheSessionGoesOn(t *testing.T) {
	s := newSite(t, `"worker": [{"text": "Still here."}]`).serve(false)
	large := strings.Repeat("x", event.MaxPrompt+1)
	for _, path := range []string{"/message", "/goal"} {
		// A reader of unknown length is sent in chunks.
		for _, body := range []io.Reader{strings.NewReader(large), io.MultiReader(strings.NewReader(large))} {
			if status, _, text := s.send("POST", s.url(path), body, "Expect", "100-continue"); status != 413 || !strings.Contains(text, "8 MiB") {
				t.Errorf("%s: %d %s", path, status, text)
			}
		}
	}
	for _, body := range []string{
		"", "{", "null", "[]", "\xff", `{"verb": 1}`, `{"verb": "undo --yes"}`, `{"verb": "set"}`, `{"verb": "pause"} {}`,
		`{"verb": "set", "objective": "x", "turns": -7}`, `{"verb": "pause", "objective": "x"}`,
	} {
		s.post(http.StatusBadRequest, "/goal", body)
	}
	s.post(http.StatusBadRequest, "/message", " \n")
	s.post(http.StatusBadRequest, "/answer", "{")
	s.post(http.StatusConflict, "/answer", `{"id": "", "choice": "allow"}`)
	s.post(http.StatusMethodNotAllowed, "/events", "")
	s.say("hello")
	if c := s.attach().until("Still here.", `"goal":null`); strings.Contains(c.transcript, `"command"`) {
		t.Errorf("a refused request ran: %s", c.transcript)
	}
}

func TestTheTokenReachesNoFileAndNoCommand(t *testing.T) {
	s := newSite(t, `"worker": [{"expect": "[token]", "text": "Noted."}]`).serve(false)
	s.say(`!env > "$HOME/environment"`)
	address := filepath.Join(t.TempDir(), "serve.log")
	must(t, os.WriteFile(address, []byte(s.url("/")), 0o600))
	s.say("!cat " + address)
	s.say("I am at " + s.url("/"))
	s.attach().until("exit 0", "Noted.")
	s.stop()
	var all []byte
	must(t, filepath.WalkDir(s.home, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, content...)
		return err
	}))
	if text := string(all); strings.Contains(text, s.token) || !strings.Contains(text, "QED_HOME=") || !strings.Contains(text, "I am at") {
		t.Error("want the environment and the journal, without the token")
	}
}
