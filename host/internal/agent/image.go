package agent

import "github.com/qed/qed/plugins/provider"

// LoadImages gives their data to the images of a conversation that has been read back. Doing that last spares
// reading those that a compaction has dropped. The model is told of an image that is no longer there.
func (h *History) LoadImages(read func(provider.Image) ([]byte, error)) {
	for i := range h.messages {
		m := &h.messages[i]
		described := m.Images
		m.Images = nil
		for _, image := range described {
			var err error
			if image.Data, err = read(image); err == nil {
				m.Images = append(m.Images, image)
			} else {
				m.Text += "\n[An image of this message is no longer stored, so you cannot see it.]"
			}
		}
	}
}
