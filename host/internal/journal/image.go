package journal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/qed/qed/plugins/provider"
)

// Images are those of a record. The journal only describes them, so that it stays quick to read. Their data lies
// in the folder ID.images beside it, and a record that has been read back has none until ReadImage.
type Images []provider.Image

type describedImage struct {
	ID        string `json:"id"`
	MediaType string `json:"mediaType"`
	Data      []byte `json:"-"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
}

// MarshalJSON leaves the data out.
func (images Images) MarshalJSON() ([]byte, error) {
	var described []describedImage
	for _, image := range images {
		described = append(described, describedImage(image))
	}
	return json.Marshal(described)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (images *Images) UnmarshalJSON(data []byte) error {
	var described []describedImage
	err := json.Unmarshal(data, &described)
	for _, image := range described {
		*images = append(*images, provider.Image(image))
	}
	return err
}

func (j *Journal) imagePath(image provider.Image) string {
	name := filepath.Base(image.ID + "." + path.Base(image.MediaType))
	return filepath.Join(strings.TrimSuffix(j.path, extension)+".images", name)
}

// storeImages comes before the record is written, so that no record names an image that was never stored.
func (j *Journal) storeImages(images Images) error {
	for _, image := range images {
		file := j.imagePath(image)
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		folder := filepath.Dir(file)
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(file, image.Data, 0o600, renameio.WithTempDir(folder)); err != nil {
			return err
		}
	}
	return nil
}

// ReadImage returns the data of an image that a record describes. It may be called at any time.
func (j *Journal) ReadImage(image provider.Image) ([]byte, error) {
	return os.ReadFile(j.imagePath(image))
}
