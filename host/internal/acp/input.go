package acp

import (
	"encoding/base64"
	"net/url"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/qed/qed/host/internal/command"
	"github.com/qed/qed/host/internal/event"
)

// input reads a prompt. A resource is named where it stands in the sentence, and its content is never read as a command.
func input(blocks []sdk.ContentBlock) (event.Input, error) {
	var typed, named strings.Builder
	var attached, leading []string
	var images []event.Image
	for _, b := range blocks {
		var name string
		switch imageName, encoded, isImage := imageIn(b); {
		case b.Text != nil:
			typed.WriteString(b.Text.Text)
			named.WriteString(b.Text.Text)
			continue
		case isImage:
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil {
				return event.Input{}, invalid("the data of an image must be base64")
			}
			images = append(images, event.Image{Name: imageName, Data: data})
			continue
		case b.ResourceLink != nil:
			name = mention(b.ResourceLink.Uri)
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			name = r.Uri
			attached = append(attached, r.Uri+":\n"+r.Text)
		default:
			return event.Input{}, invalid("qed reads only text and images: send the prompt again without its audio or binary file")
		}
		// At the start, a name would hide a command.
		if strings.TrimSpace(typed.String()) == "" {
			leading = append(leading, " "+name)
		} else {
			named.WriteString(" " + name + " ")
		}
	}
	in := event.Input{Text: typed.String(), Attachment: strings.Join(attached, "\n\n"), Images: images}
	if command.TakesWords(in.Text) {
		in.Text = named.String() + strings.Join(leading, "")
	}
	return in, nil
}

// imageIn finds an image that was sent as such, or as a resource.
func imageIn(b sdk.ContentBlock) (name, encoded string, found bool) {
	if b.Image != nil {
		return "", b.Image.Data, true
	}
	if b.Resource == nil || b.Resource.Resource.BlobResourceContents == nil {
		return "", "", false
	}
	blob := b.Resource.Resource.BlobResourceContents
	return blob.Uri, blob.Blob, blob.MimeType != nil && strings.HasPrefix(*blob.MimeType, "image/")
}

// mention writes a link to a file as a user would, so that the session attaches it under the usual rules.
func mention(uri string) string {
	u, err := url.Parse(uri)
	switch {
	case err != nil || u.Scheme != "file":
		return uri
	case strings.Contains(u.Path, `"`):
		return "@'" + u.Path + "'"
	}
	return `@"` + u.Path + `"`
}
