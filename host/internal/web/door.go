package web

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/qed/qed/host/internal/event"
)

// policy lets the page load its own files and nothing else, and makes the browser refuse a string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// A door admits the user's own tabs and scripts. Its token exists only in memory.
type door struct{ port, token string }

func newDoor(port int) door { return door{strconv.Itoa(port), rand.Text()} }

func (d door) address() string { return "http://127.0.0.1:" + d.port + "/?token=" + d.token }

// cookie is named after the port, because a browser keeps one set of cookies for all the ports of a host.
func (d door) cookie() *http.Cookie {
	return &http.Cookie{Name: "qed-" + d.port, Value: d.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
}

func (d door) opensTo(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(d.token)) == 1
}

// named reports whether host is this server's. Any other name may be one that a site has pointed at 127.0.0.1.
func (d door) named(host string) bool {
	u := url.URL{Host: host}
	return (u.Hostname() == "127.0.0.1" || u.Hostname() == "localhost") && (u.Port() == d.port || u.Port() == "" && d.port == "80")
}

// foreign reports whether another page made the request. To SameSite, one on another port is the same site.
func foreign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return origin != "http://"+r.Host
	}
	site := r.Header.Get("Sec-Fetch-Site")
	link := r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document"
	return !link && site != "" && site != "none" && site != "same-origin"
}

func mostBytes(r *http.Request) int64 {
	if r.URL.Path == "/input" {
		// The session holds the text and the images to their own limits. This leaves room to encode them.
		return 2 * (event.MaxPrompt + event.MaxImageBytes)
	}
	return event.MaxPrompt
}

// askForToken gives a browser a page, since it would lay plain text out for a desk even on a phone.
func askForToken(w http.ResponseWriter, r *http.Request) {
	const text = "The token is missing or wrong. Open the address that qed serve printed; each run has a new one."
	if r.Header.Get("Sec-Fetch-Dest") != "document" {
		http.Error(w, text, http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>qed</title><p>%s</p></html>`, text)
}

func (d door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "strict-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")

		query := r.URL.Query()
		token, inURL := query.Get("token"), query.Has("token")
		if cookie, err := r.Cookie(d.cookie().Name); err == nil && !inURL {
			token = cookie.Value
		}
		switch {
		case !d.named(r.Host):
			http.Error(w, "The Host must be 127.0.0.1:"+d.port+" or localhost:"+d.port+".", http.StatusForbidden)
		case foreign(r):
			http.Error(w, "Requests from another origin are refused.", http.StatusForbidden)
		case !d.opensTo(token):
			askForToken(w, r)
		case r.Method == http.MethodPost && !inURL && r.Header.Get("Origin") == "":
			http.Error(w, "A request that relies on the cookie must give its Origin.", http.StatusForbidden)
		case r.ContentLength > mostBytes(r):
			refuse(w, &http.MaxBytesError{})
		default:
			if inURL {
				http.SetCookie(w, d.cookie())
			}
			r.Body = http.MaxBytesReader(w, r.Body, mostBytes(r))
			next.ServeHTTP(w, r)
		}
	})
}
