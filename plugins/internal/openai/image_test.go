package openai

import (
	"net/http"
	"testing"

	"github.com/qed/qed/plugins/provider"
)

func showing(m provider.Message) provider.Message {
	m.Images = []provider.Image{{ID: "1", MediaType: "image/png", Data: []byte("png")}}
	return m
}

func TestImagesAreSentInBothAPIs(t *testing.T) {
	req := provider.Request{Messages: []provider.Message{
		showing(user("look")), user("closely"), assistant("", "call0000a", "call0000b"),
		showing(toolResult("call0000a", "shot")), toolResult("call0000b", "text"),
	}}
	const chat = `{"image_url":{"url":"data:image/png;base64,cG5n"},"type":"image_url"}]}`
	wantIn(t, sent(t, "local", "", req),
		`[{"type":"text","text":"look\n\nclosely"},`+chat,
		`{"role":"tool","content":"shot","tool_call_id":"call0000a"},{"role":"tool","content":"text","tool_call_id":"call0000b"}`,
		toolImagesIntro+`"},`+chat)

	const responses = `{"detail":"auto","image_url":"data:image/png;base64,cG5n","type":"input_image"}]}`
	wantIn(t, sent(t, "local", `{"api":"responses"}`, req),
		`[{"type":"input_text","text":"look\n\nclosely"},`+responses, toolImagesIntro+`"},`+responses)
}

func TestARefusalOfImagesIsToldApart(t *testing.T) {
	for message, status := range map[string]int{
		"Invalid content type. image_url is only supported by certain models.": 400,
		"No endpoints found that support image input":                          404,
		"image input is not supported - hint: you may need to provide mmproj":  500,
		"messages[1].content must be a string":                                 400,
	} {
		req := serve(t, reply(status, `{"error":{"message":"`+message+`"}}`))
		req.Messages[0] = showing(req.Messages[0])
		wantFailure(t, New(), req, provider.ImagesRefused, message)
	}
	req := serve(t, reply(429, `{"error":{"message":"too many images a minute"}}`))
	req.Messages[0] = showing(req.Messages[0])
	wantFailure(t, New(), req, provider.RateLimit)
}

func TestOllamaIsAskedWhetherTheModelCanSee(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("POST /api/show", reply(200, `{"capabilities":["completion","tools"]}`))
	req := serveAll(t, mux)
	req.Config.Name = "ollama"
	req.Messages[0] = showing(req.Messages[0])
	wantFailure(t, New(), req, provider.ImagesRefused, "m has no vision")
}
