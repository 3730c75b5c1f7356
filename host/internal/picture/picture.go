// Package picture turns an image, as a user or a tool has it, into one that every model's API takes:
// an upright PNG or JPEG of bounded size. It reads no file and knows nothing of where images come from.
package picture

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // It adds its format to image.Decode.

	"github.com/qed/qed/plugins/provider"
)

const (
	// MaxBytes and maxPixels lie above a photograph from a phone's 108-megapixel camera.
	MaxBytes  = 50 << 20
	maxPixels = 120_000_000
	// HeadBytes is how much of a file Is needs.
	HeadBytes = 512

	// longestSide is the most that Anthropic's API takes in a request with many images.
	longestSide = 2000
	// sentBytes keeps a conversation with a score of images under the usual limit on a request.
	sentBytes = 1 << 20
)

// ErrTooLarge refuses an image of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("the image is over the limit of %d MiB; make it smaller", MaxBytes>>20)

// Is reports whether head is the start of an image, be it one that Prepare refuses by the name of its format.
func Is(head []byte) bool { return isReadable(head) || isHEIF(head) }

func isReadable(head []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(head))
}

// isHEIF finds the container in which iPhones keep their photographs, and AVIF too.
func isHEIF(head []byte) bool {
	return len(head) >= 12 && slices.Contains([]string{"ftypheic", "ftypheix", "ftypmif1", "ftypavif"}, string(head[4:12]))
}

// Check refuses what Prepare would, as far as the header tells. It is quick.
func Check(data []byte) error {
	switch {
	case len(data) > MaxBytes:
		return ErrTooLarge
	case isHEIF(data):
		return errors.New("HEIC and AVIF images cannot be read; convert it to JPEG or PNG")
	case !isReadable(data):
		return errors.New("it is not a PNG, JPEG, GIF or WebP image")
	}
	size, _, err := image.DecodeConfig(bytes.NewReader(withoutMetadata(data)))
	switch {
	case err != nil:
		return unreadable(err)
	case size.Width == 0 || size.Height == 0:
		return errors.New("the image has no pixels")
	case size.Width > maxPixels/size.Height:
		return fmt.Errorf("the image is %dx%d, over the limit of %d megapixels; make it smaller", size.Width, size.Height, maxPixels/1_000_000)
	}
	return nil
}

// withoutMetadata keeps only the chunks of a PNG that make up the picture. Viewers pass over a damaged colour profile
// or comment, so such files are about, but the decoder would refuse them. Any other image is returned as it is.
func withoutMetadata(data []byte) []byte {
	const signature, framing = "\x89PNG\r\n\x1a\n", 12
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG {
		return data
	}
	kept := []byte(signature)
	for len(rest) >= framing {
		size := min(int(binary.BigEndian.Uint32(rest))+framing, len(rest))
		if slices.Contains([]string{"IHDR", "PLTE", "tRNS", "IDAT", "IEND"}, string(rest[4:8])) {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	return kept
}

func unreadable(err error) error { return fmt.Errorf("the image cannot be read (%w)", err) }

// decoding lets one image be decoded at a time, since the largest takes most of a gigabyte.
var decoding = make(chan struct{}, 1)

// Prepare returns the image to send, and a line that stands for it in text. It decodes all of it, because a server
// would refuse a damaged one at every later step. A photograph loses its metadata, such as where it was taken.
func Prepare(data []byte) (prepared provider.Image, caption string, err error) {
	if err := Check(data); err != nil {
		return prepared, "", err
	}
	data = withoutMetadata(data)
	decoding <- struct{}{}
	defer func() { <-decoding }()
	original, err := imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	if err != nil {
		return prepared, "", unreadable(err)
	}
	size, mediaType := original.Bounds().Size(), http.DetectContentType(data)
	prepared = provider.Image{MediaType: mediaType, Data: data, Width: size.X, Height: size.Y}
	if mediaType != "image/png" || len(data) > sentBytes || max(size.X, size.Y) > longestSide {
		prepared, err = encode(imaging.Fit(original, longestSide, longestSide, imaging.Linear), mediaType == "image/jpeg")
	}
	prepared.ID = rand.Text()
	if prepared.Width != size.X || prepared.Height != size.Y {
		return prepared, fmt.Sprintf("[image of %dx%d, scaled to %dx%d]", size.X, size.Y, prepared.Width, prepared.Height), err
	}
	return prepared, fmt.Sprintf("[image of %dx%d]", size.X, size.Y), err
}

// encode prefers PNG, which keeps small text sharp, for all but photographs and what would come out too large.
func encode(fitted *image.NRGBA, photograph bool) (out provider.Image, err error) {
	out = provider.Image{MediaType: "image/png", Width: fitted.Rect.Dx(), Height: fitted.Rect.Dy()}
	var encoded bytes.Buffer
	if !photograph {
		err = png.Encode(&encoded, fitted)
	}
	if photograph || encoded.Len() > sentBytes {
		// JPEG has no transparency, and would make black of it.
		opaque := imaging.Overlay(imaging.New(out.Width, out.Height, color.White), fitted, image.Point{}, 1)
		out.MediaType = "image/jpeg"
		for _, quality := range []int{85, 60, 30} {
			encoded.Reset()
			if err = jpeg.Encode(&encoded, opaque, &jpeg.Options{Quality: quality}); encoded.Len() <= sentBytes {
				break
			}
		}
	}
	out.Data = encoded.Bytes()
	return out, err
}
