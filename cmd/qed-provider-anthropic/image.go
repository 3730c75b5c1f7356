package main

import (
	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/qed/qed/plugins/provider"
)

// Capabilities implements [provider.Capable].
func (*claude) Capabilities() provider.Capabilities { return provider.Capabilities{Images: true} }

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	// Data is written as base64, like any bytes in JSON.
	Data []byte `json:"data"`
}

func imageBlocks(images []provider.Image) (blocks []block) {
	for _, image := range images {
		blocks = append(blocks, block{Type: "image", Source: &imageSource{"base64", image.MediaType, image.Data}})
	}
	return blocks
}

// objectsToImages also knows the words of local servers, which answer 500 for a model that cannot see.
func objectsToImages(r *sdk.Error) bool {
	switch kindOf(r) {
	case provider.BadRequest:
		return mentions(r, "image", "multimodal")
	case provider.Transient:
		return mentions(r, "image input", "multimodal")
	}
	return false
}
