package provider

import (
	"bytes"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// RetryAfter returns the delay that an HTTP refusal asks for, or 0. It reads the Retry-After header and,
// failing that, the other places where servers say when a quota resets.
func RetryAfter(header http.Header, body []byte) time.Duration {
	// Moments are compared with the server's own clock where it gives one, since ours may differ.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	body = bytes.ToLower(body)
	// The patterns are compiled here because refusals are rare, and every start would pay otherwise.
	find := func(pattern string) string {
		if m := regexp.MustCompile(pattern).FindSubmatch(body); m != nil {
			return string(m[1])
		}
		return ""
	}
	const (
		duration  = `(?:[\d.]+(?:ms|[hms]))+\b`
		timestamp = `\d{4}-\d\d-\d\dt[\d:.]+(?:z|[+-]\d\d:\d\d)`
		// A gateway may quote the body that it got, which escapes the quotes.
		colon = `\\?"\s*:\s*\\?"?`
	)
	for _, said := range []string{
		header.Get("Retry-After-Ms") + "ms",
		header.Get("Retry-After"),
		find(`(?:retrydelay|quotaresetdelay|resets?_in_seconds|retry_after(?:_seconds)?)` + colon + `([\d.][\d.hms]*)`),
		find(`(?:resets?_at|x-ratelimit-reset|quotaresettimestamp)` + colon + `(` + timestamp + `|\d+)`),
		find(`(?:try again|retry|resets?) (?:in|after|at) (` + timestamp + `|` + duration + `)`),
		unitsInWords.Replace(find(`(?:try again|retry|resets?) (?:in|after) ((?:[\d.]+ (?:second|minute|hour)s? ?)+)`)),
	} {
		if delay := delayIn(said, now); delay > 0 {
			return delay
		}
	}
	return resetInHeaders(header, now)
}

var unitsInWords = strings.NewReplacer(" ", "", "seconds", "s", "second", "s", "minutes", "m", "minute", "m", "hours", "h", "hour", "h")

// resetInHeaders finds the last moment at which a used-up quota resets. Servers have one header for each of
// their quotas, such as x-ratelimit-reset-tokens, and beside it one that says what remains.
func resetInHeaders(header http.Header, now time.Time) (longest time.Duration) {
	for name := range header {
		name = strings.ToLower(name)
		if !strings.Contains(name, "ratelimit") || !strings.Contains(name, "reset") {
			continue
		}
		if remaining := header.Get(strings.Replace(name, "reset", "remaining", 1)); remaining == "" || remaining == "0" {
			longest = max(longest, delayIn(header.Get(name), now))
		}
	}
	return longest
}

// delayIn reads a duration, a count of seconds or a moment, in any of the usual notations.
func delayIn(said string, now time.Time) time.Duration {
	// No delay is thirty years long, so larger numbers count from 1970, in seconds or in milliseconds.
	const epochSeconds, epochMilliseconds = 1e9, 1e12
	switch n, _ := strconv.ParseInt(said, 10, 64); {
	case n >= epochMilliseconds:
		return time.UnixMilli(n).Sub(now)
	case n >= epochSeconds:
		return time.Unix(n, 0).Sub(now)
	}
	for _, unit := range []string{"", "s"} {
		if delay, err := time.ParseDuration(said + unit); err == nil {
			return delay
		}
	}
	if at, err := http.ParseTime(said); err == nil {
		return at.Sub(now)
	}
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(said)); err == nil {
		return at.Sub(now)
	}
	return 0
}
