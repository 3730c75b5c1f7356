package picture

import (
	"bytes"
	"image"
	"testing"
)

func FuzzPrepare(f *testing.F) {
	for _, format := range []string{"png", "gif", "jpeg"} {
		f.Add(encoded(f, format, noise(3, 2)))
	}
	f.Add(sideways(encoded(f, "jpeg", blank(3, 2))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if size, _, err := image.DecodeConfig(bytes.NewReader(withoutMetadata(data))); err == nil && max(size.Width, size.Height) > 300 {
			t.Skip("a large image only slows the search")
		}
		prepared, _, err := Prepare(data)
		if err != nil {
			return
		}
		sent, format, err := image.Decode(bytes.NewReader(prepared.Data))
		if err != nil || "image/"+format != prepared.MediaType || sent.Bounds().Size() != image.Pt(prepared.Width, prepared.Height) {
			t.Fatalf("a server could not read the %s of %dx%d: %v", prepared.MediaType, prepared.Width, prepared.Height, err)
		}
	})
}
