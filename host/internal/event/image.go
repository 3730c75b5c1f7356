package event

import (
	"cmp"

	"github.com/qed/qed/host/internal/picture"
	"github.com/qed/qed/host/internal/plain"
	"github.com/qed/qed/host/internal/refusal"
)

// The limits on the images of one Input: their number, and their bytes in all.
const (
	MaxImages     = 20
	MaxImageBytes = picture.MaxBytes
)

// An Image is a PNG, JPEG, GIF or WebP file as the user has it. Its name may be empty.
type Image struct {
	Name string
	Data []byte
}

// Label is what the user and the model know the image by.
func (i Image) Label() string { return cmp.Or(plain.Line(i.Name, 200), "an image") }

// CheckImages refuses images that could not be sent, as far as that is quick to tell.
func (in Input) CheckImages() error {
	size := 0
	for _, image := range in.Images {
		if err := picture.Check(image.Data); err != nil {
			return refusal.New("cannot attach %s: %w", image.Label(), err)
		}
		size += len(image.Data)
	}
	if len(in.Images) > MaxImages || size > MaxImageBytes {
		return refusal.New("a message can hold %d images, of %d MiB in all; send them in several", MaxImages, MaxImageBytes>>20)
	}
	return nil
}
