package picture

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func encoded(t testing.TB, format string, img image.Image) []byte {
	var b bytes.Buffer
	var err error
	switch format {
	case "png":
		err = png.Encode(&b, img)
	case "gif":
		err = gif.Encode(&b, img, nil)
	default:
		err = jpeg.Encode(&b, img, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func blank(width, height int) *image.Gray { return image.NewGray(image.Rect(0, 0, width, height)) }

func noise(width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix)
	return img
}

// sideways adds the Exif tag with which a phone that was held upright asks for a quarter turn to the right.
func sideways(photograph []byte) []byte {
	const exif = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	return slices.Concat(photograph[:2], []byte(exif), photograph[2:])
}

func TestEveryImageBecomesABoundedPNGOrJPEG(t *testing.T) {
	webp, _ := base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
	for name, c := range map[string]struct {
		data            []byte
		format, caption string
	}{
		"a screenshot":      {encoded(t, "png", blank(30, 20)), "png", "[image of 30x20]"},
		"a wide screenshot": {encoded(t, "png", blank(4000, 100)), "png", "[image of 4000x100, scaled to 2000x50]"},
		"a line":            {encoded(t, "png", blank(1, 9000)), "png", "[image of 1x9000, scaled to 1x2000]"},
		"a heavy PNG":       {encoded(t, "png", noise(600, 600)), "jpeg", "[image of 600x600]"},
		"a GIF":             {encoded(t, "gif", blank(8, 8)), "png", "[image of 8x8]"},
		"a WebP":            {webp, "png", "[image of 1x1]"},
	} {
		got, caption, err := Prepare(c.data)
		if err != nil || caption != c.caption || len(got.Data) > sentBytes {
			t.Errorf("%s: %q in %d bytes, %v", name, caption, len(got.Data), err)
		}
		size, format, _ := image.DecodeConfig(bytes.NewReader(got.Data))
		if format != c.format || got.MediaType != "image/"+format || size.Width != got.Width || size.Height != got.Height {
			t.Errorf("%s: %s of %dx%d holds %s of %dx%d", name, got.MediaType, got.Width, got.Height, format, size.Width, size.Height)
		}
	}
}

func TestAPhotographIsTurnedUprightAndLosesItsMetadata(t *testing.T) {
	lying := blank(32, 16)
	for y := range 16 {
		for x := range 16 {
			lying.Set(x, y, color.White)
		}
	}
	got, caption, err := Prepare(sideways(encoded(t, "jpeg", lying)))
	if err != nil || caption != "[image of 16x32]" || bytes.Contains(got.Data, []byte("Exif")) {
		t.Fatalf("%q, %v", caption, err)
	}
	upright, _ := jpeg.Decode(bytes.NewReader(got.Data))
	if top, _, _, _ := upright.At(8, 4).RGBA(); top < 0xf000 {
		t.Error("the left half is not on top")
	}
}

func TestWhatCannotBeSentIsRefusedWithTheCause(t *testing.T) {
	whole := encoded(t, "png", noise(20, 20))
	for cause, data := range map[string][]byte{
		"cannot be read":        whole[:len(whole)/2],
		"not a PNG":             []byte("<svg/>"),
		"convert it to JPEG":    []byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00"),
		"limit of 50 MiB":       append(whole, make([]byte, MaxBytes)...),
		"limit of 120 megapixe": []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"),
	} {
		if _, _, err := Prepare(data); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func BenchmarkPhotographOf12Megapixels(b *testing.B) {
	photograph := sideways(encoded(b, "jpeg", image.NewYCbCr(image.Rect(0, 0, 4032, 3024), image.YCbCrSubsampleRatio420)))
	for b.Loop() {
		if _, _, err := Prepare(photograph); err != nil {
			b.Fatal(err)
		}
	}
}
