package mock

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg" // The two formats that qed sends.
	_ "image/png"
	"strings"
)

// UnmarshalJSON also takes content that is a list of parts. Each image then becomes a tag such as <png 30x20>.
func (m *Message) UnmarshalJSON(data []byte) error {
	type fields Message
	var sent struct {
		*fields
		Content json.RawMessage
	}
	sent.fields = (*fields)(m)
	if err := json.Unmarshal(data, &sent); err != nil || sent.Content == nil || json.Unmarshal(sent.Content, &m.Content) == nil {
		return err
	}
	var parts []struct {
		Text  string
		Image *struct{ URL string } `json:"image_url"`
	}
	if err := json.Unmarshal(sent.Content, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		m.Content += part.Text
		if part.Image == nil {
			continue
		}
		mediaType, encoded, _ := strings.Cut(part.Image.URL, ";base64,")
		size, format, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
		if err != nil || mediaType != "data:image/"+format || m.Role != "user" {
			return fmt.Errorf("a %s message has an image that no server would take: %.40s", m.Role, part.Image.URL)
		}
		m.Content += fmt.Sprintf(" <%s %dx%d>", format, size.Width, size.Height)
	}
	return nil
}
