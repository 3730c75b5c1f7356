package plugins

import (
	"cmp"
	"strings"
	"time"

	"github.com/qed/qed/plugins/internal/proto"
	"github.com/qed/qed/plugins/internal/schema"
	"github.com/qed/qed/plugins/internal/wire"
	"github.com/qed/qed/plugins/provider"
	"github.com/qed/qed/settings"
)

func encodeConfig(name string, entry settings.Provider, key string) *proto.Config {
	config := &proto.Config{
		Name: wire.Text(name), BaseUrl: wire.Text(entry.BaseURL), ApiKey: wire.Text(key), ApiKeyEnv: entry.APIKeyEnv,
		Headers: entry.Headers, Options: entry.Options,
	}
	if entry.APIKeyCommand != "" {
		config.ApiKeyEnv = keyCommandSetting(config.Name)
	}
	return config
}

func encodeRequest(config *proto.Config, req *provider.Request) *proto.StreamRequest {
	out := &proto.StreamRequest{
		Config: config, Model: wire.Text(req.Model), System: wire.Text(req.System),
		Effort: wire.Text(req.Effort), MaxOutputTokens: int64(req.MaxOutputTokens),
		Messages: make([]*proto.Message, len(req.Messages)),
	}
	messages := make([]proto.Message, len(req.Messages)) // one allocation, however long the conversation
	for i, in := range req.Messages {
		m := &messages[i]
		m.Role, m.Text, m.Reasoning = string(in.Role), wire.Text(in.Text), wire.Text(in.Reasoning)
		m.Opaque, m.CallId, m.IsError = in.Opaque, wire.Text(in.CallID), in.IsError
		for _, c := range in.Calls {
			m.Calls = append(m.Calls, wire.Call(c.ID, c.Name, c.Arguments, c.Opaque))
		}
		for _, image := range in.Images {
			m.Images = append(m.Images, &proto.Image{
				Id: image.ID, MediaType: image.MediaType, Data: image.Data, Width: int64(image.Width), Height: int64(image.Height),
			})
		}
		out.Messages[i] = m
	}
	for _, t := range req.Tools {
		out.Tools = append(out.Tools, &proto.Tool{Name: wire.Text(t.Name), Description: wire.Text(t.Description), Parameters: schema.Portable(t.Parameters)})
	}
	return out
}

func decodeEvent(in *proto.StreamResponse) provider.Event {
	e := provider.Event{
		Text: string(in.Text), Reasoning: string(in.Reasoning), Opaque: in.Opaque, Notice: in.Notice,
		ContextWindow: int(in.ContextWindow), EndedTurn: in.EndedTurn, CutOff: in.CutOff,
	}
	if c := in.Call; c != nil {
		e.Call = &provider.Call{ID: c.Id, Name: c.Name, Arguments: c.Arguments, Opaque: c.Opaque}
	}
	if u := in.Usage; u != nil {
		e.Usage = &provider.Usage{
			Input: u.Input, Output: u.Output, Cached: u.Cached, CacheWritten: u.CacheWritten,
			CostUSD: u.GetCostUsd(), HasCost: u.CostUsd != nil, CostEstimated: u.CostEstimated,
		}
	}
	return e
}

func decodeError(in *proto.Error) *provider.Error {
	return &provider.Error{
		Kind:          cmp.Or(provider.ErrorKind(strings.ToLower(proto.Error_Kind_name[int32(in.Kind)])), provider.BadRequest),
		Message:       in.Message,
		RetryAfter:    time.Duration(in.RetryAfterMs) * time.Millisecond,
		ContextWindow: int(in.ContextWindow),
	}
}
