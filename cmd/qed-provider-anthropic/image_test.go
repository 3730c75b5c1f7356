package main

import (
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func showing(m provider.Message) provider.Message {
	m.Images = []provider.Image{{ID: "1", MediaType: "image/png", Data: []byte("png")}}
	return m
}

func TestImagesGoInTheMessageOrResultThatHoldsThem(t *testing.T) {
	const image = `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}`
	s := serve(t, say("hi"))
	s.ask(s.step("", showing(user("look")), assistant("", provider.Call{ID: "a", Name: "glob"}), showing(result("shot"))))
	holds(t, s.request(0).raw, `{"type":"text","text":"look"},`+image)
	holds(t, s.request(0).raw, `"tool_use_id":"a","content":[{"type":"text","text":"shot"},`+image)
}

func TestARefusalOfImagesIsOneOnlyIfThereWereAny(t *testing.T) {
	refusal := refuse(400, "invalid_request_error", "this model does not support image input")
	s := serve(t, refusal, refusal)
	_, err := s.try(s.step("", showing(user("look"))))
	_ = failed(t, err, provider.ImagesRefused, "does not support image input")
	_, err = s.try(s.step("", user("look")))
	_ = failed(t, err, provider.BadRequest, "does not support image input")
}
