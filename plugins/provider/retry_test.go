package provider

import (
	"net/http"
	"slices"
	"testing"
	"time"
)

func TestTheTimeOfAQuotasResetIsFoundWhereverItIsGiven(t *testing.T) {
	// This is 1,800,000,000 seconds after 1970.
	const now = "Fri, 15 Jan 2027 08:00:00 GMT"
	for _, c := range []struct {
		body    string
		headers []string
		want    time.Duration
	}{
		{body: `{"error":{"message":"slow down"}}`},
		{body: `{"error":{"type":"usage_limit_reached","resets_in_seconds":90}}`, want: 90 * time.Second},
		{body: `{"error":{"type":"usage_limit_reached","resets_at":1800000600}}`, want: 10 * time.Minute},
		{body: `{"error":{"resets_at":1700000000}}`},
		{body: `{"error":{"metadata":{"headers":{"X-RateLimit-Reset":"1800003600000"}}}}`, want: time.Hour},
		{body: `{"raw":"{\"quotaResetDelay\":\"2h1m\"}"}`, want: 121 * time.Minute},
		{body: `Your quota will reset after 3h2m1s.`, want: 3*time.Hour + 121*time.Second},
		{body: `Try again in 2 hours 5 minutes.`, want: 125 * time.Minute},
		{body: `The limit resets at 2027-01-15T10:00:30+02:00.`, want: 30 * time.Second},
		{body: `{"resets_in_seconds":90}`, headers: []string{"Retry-After", "7"}, want: 7 * time.Second},
		{headers: []string{"RateLimit-Reset", "12"}, want: 12 * time.Second},
		{headers: []string{
			"X-Ratelimit-Reset-Requests", "6h0m0s", "X-Ratelimit-Remaining-Requests", "59",
			"X-Ratelimit-Reset-Tokens", "1m2s", "X-Ratelimit-Remaining-Tokens", "0",
		}, want: 62 * time.Second},
		{headers: []string{"Anthropic-Ratelimit-Tokens-Reset", "2027-01-15T08:00:20Z", "Anthropic-Ratelimit-Tokens-Remaining", "0"}, want: 20 * time.Second},
	} {
		header := http.Header{"Date": {now}}
		for pair := range slices.Chunk(c.headers, 2) {
			header.Set(pair[0], pair[1])
		}
		if got := RetryAfter(header, []byte(c.body)); got != c.want {
			t.Errorf("%s %q: got %v, want %v", c.body, c.headers, got, c.want)
		}
	}
}
