package tool

import (
	"io"

	"github.com/qed/qed/host/internal/picture"
	"github.com/qed/qed/plugins/provider"
)

// isImage goes by the content, since a name may be wrong or have no ending.
func isImage(path string) bool {
	f, err := openRegular(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, picture.HeadBytes)
	n, _ := io.ReadFull(f, head) // A shorter file is judged by what there is.
	return picture.Is(head[:n])
}

func readImage(path string) (Result, error) {
	f, err := openRegular(path)
	if err != nil {
		return Result{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, picture.MaxBytes+1))
	if err != nil {
		return Result{}, err
	}
	image, caption, err := picture.Prepare(data)
	return Result{Output: caption, Images: []provider.Image{image}}, err
}
