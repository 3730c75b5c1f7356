package openai

import (
	"context"
	"encoding/base64"
	"slices"

	"github.com/qed/qed/plugins/provider"
)

// Capabilities implements [provider.Capable].
func (c *client) Capabilities() provider.Capabilities { return provider.Capabilities{Images: true} }

const toolImagesIntro = "These are the images of the tool results above, in order."

// moveToolImages puts the images of each step's results into a user message after the last of them.
// Chat completions takes images from the user alone, and many servers turn a Responses request into that form.
func moveToolImages(messages []provider.Message) []provider.Message {
	moved := make([]provider.Message, 0, len(messages))
	var images []provider.Image
	for i, m := range messages {
		if m.Role == provider.RoleTool {
			images = append(images, m.Images...)
			m.Images = nil
		}
		moved = append(moved, m)
		resultsEnd := i == len(messages)-1 || messages[i+1].Role != provider.RoleTool
		if resultsEnd && images != nil {
			moved = append(moved, provider.Message{Role: provider.RoleUser, Text: toolImagesIntro, Images: images})
			images = nil
		}
	}
	return moved
}

func dataURL(image provider.Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}

func chatImage(image provider.Image) any {
	return map[string]any{"type": "image_url", "image_url": map[string]string{"url": dataURL(image)}}
}

// inputContent is the content of a user message for the Responses API.
func inputContent(m chatMessage) any {
	if len(m.images) == 0 {
		return *m.Content
	}
	parts := []any{part{Type: "input_text", Text: *m.Content}}
	for _, image := range m.images {
		parts = append(parts, map[string]string{"type": "input_image", "image_url": dataURL(image), "detail": "auto"})
	}
	return parts
}

// objectsToImages goes by the words alone, as the status may be 400, 404 (OpenRouter) or 500 (llama.cpp, Ollama).
// Some servers only say that a message's content must be a string.
func (r *refusal) objectsToImages() bool {
	switch r.kind() {
	case provider.BadRequest:
		return r.find(`(image|\bvision\b|multi-?modal|content\W+must be a string)`) != ""
	case provider.Transient:
		return r.mentions("image input", "mmproj", "multimodal")
	}
	return false
}

// ensureVision asks Ollama whether the model can see, since it may drop the images for one that cannot.
func (f *fitCheck) ensureVision(ctx context.Context) error {
	if !f.req.HasImages() {
		return nil
	}
	var shown struct{ Capabilities []string }
	err := f.endpoint.exchangeJSON(ctx, "../api/show", map[string]string{"model": f.req.Model}, &shown)
	if err == nil && len(shown.Capabilities) > 0 && !slices.Contains(shown.Capabilities, "vision") {
		return failure(provider.ImagesRefused, "Ollama says that %s has no vision.", f.req.Model)
	}
	return nil
}
