package mcp

import (
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/qed/qed/host/internal/picture"
	"github.com/qed/qed/plugins/provider"
)

// maxImages bounds what one result can take of the context.
const maxImages = 8

// takeImages returns the images of a result, and leaves in the place of each its caption, or why it cannot be shown.
func takeImages(result *sdk.CallToolResult) (images []provider.Image) {
	for i, content := range result.Content {
		mediaType, data, ok := imageIn(content)
		if !ok {
			continue
		}
		image, caption, err := provider.Image{}, "", fmt.Errorf("a result has at most %d", maxImages)
		if len(images) < maxImages {
			image, caption, err = picture.Prepare(data)
		}
		if err == nil {
			images = append(images, image)
		} else {
			caption = fmt.Sprintf("[image: %s, %d bytes, not shown: %v]", mediaType, len(data), err)
		}
		result.Content[i] = &sdk.TextContent{Text: caption}
	}
	return images
}

func imageIn(content sdk.Content) (mediaType string, data []byte, ok bool) {
	switch c := content.(type) {
	case *sdk.ImageContent:
		return c.MIMEType, c.Data, true
	case *sdk.EmbeddedResource:
		if r := c.Resource; r != nil && r.Blob != nil && strings.HasPrefix(r.MIMEType, "image/") {
			return r.MIMEType, r.Blob, true
		}
	}
	return "", nil, false
}
