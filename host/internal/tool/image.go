package tool

import (
	"bufio"
	"io"

	"github.com/qed/qed/host/internal/picture"
	"github.com/qed/qed/plugins/provider"
)

// readImage goes by the content to tell whether the file is an image, since a name may be wrong or have no ending.
func readImage(path string) (_ Result, isImage bool, _ error) {
	f, err := openRegular(path)
	if err != nil {
		return Result{}, false, err
	}
	defer f.Close()
	content := bufio.NewReader(io.LimitReader(f, picture.MaxBytes+1))
	head, _ := content.Peek(picture.HeadBytes) // A shorter file is judged by what there is.
	if !picture.Is(head) {
		return Result{}, false, nil
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return Result{}, true, err
	}
	image, caption, err := picture.Prepare(data)
	return Result{Output: caption, Images: []provider.Image{image}}, true, err
}
