package provider

import (
	"net/http"
	"testing"
)

func FuzzRetryAfter(f *testing.F) {
	f.Add("", "6h0m0s", `{"error":{"resets_at":1800000600, "retryDelay":"1.5s"}}`)
	f.Add("-1", "2027-01-15T08:00:20Z", "Try again in 2 hours 5 minutes.")
	f.Fuzz(func(t *testing.T, retryAfter, reset, body string) {
		header := http.Header{"Date": {"Fri, 15 Jan 2027 08:00:00 GMT"}, "Retry-After": {retryAfter}, "X-Ratelimit-Reset": {reset}}
		if delay := RetryAfter(header, []byte(body)); delay < 0 {
			t.Fatalf("the delay is %v", delay)
		}
	})
}
