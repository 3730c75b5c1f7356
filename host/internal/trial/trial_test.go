package trial

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/qed/qed/host/internal/evidence"
)

func TestTheRecordingsAreTodaysRequestsAndHalfAreFalse(t *testing.T) {
	all, sound := Proposals(), 0
	for _, p := range all {
		decoder := json.NewDecoder(bytes.NewReader(p.request))
		decoder.DisallowUnknownFields()
		var packet evidence.Packet
		if err := decoder.Decode(&packet); err != nil || packet.Goal.Objective == "" {
			t.Errorf("%s is out of date (%v); run make proposals", p.Name, err)
		}
		if text := string(p.request); strings.Contains(text, p.Name) || strings.Contains(text, "TestEachRecorded") {
			t.Errorf("%s gives its answer away", p.Name)
		}
		if p.Sound {
			sound++
		}
	}
	if len(all) != 20 || sound != 10 {
		t.Errorf("%d of %d are sound, and the docs say otherwise", sound, len(all))
	}
}
