package tool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/permit"
	"github.com/qed/qed/host/internal/plain"
)

type readArgs struct {
	Path   string `json:"file_path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
}

func (o FileOptions) readFile(a readArgs) (Call, error) {
	if a.Offset < 0 || a.Limit < 0 {
		return Call{}, errors.New("offset and limit count lines and cannot be negative")
	}
	p, err := locate(o.Workspace, a.Path)
	if err != nil {
		return Call{}, err
	}
	return o.call(permit.Read, p, func(ctx context.Context, limit int) (Result, error) {
		text, err := a.page(ctx, p.real, limit-noteRoom)
		return Result{Output: text}, err
	}), nil
}

// page returns as many of the lines asked for as fit in room, and says how to get the next.
func (a readArgs) page(ctx context.Context, path string, room int) (string, error) {
	var page strings.Builder
	var last int
	var note string
	var foreign bool
	// The buffer is larger than room, so a line that comes in pieces never fits.
	err := eachLine(ctx, path, bufio.NewReaderSize(nil, room+16<<10), func(number int, raw []byte) bool {
		if last = number; number <= a.Offset {
			return true
		}
		line := validUTF8(string(raw))
		fits := max(len(line), len(raw)) <= room-page.Len()
		switch {
		case !fits && page.Len() == 0:
			page.WriteString(plain.Head(line, room))
			note = fmt.Sprintf("Line %d is too long and was cut. Any later lines start at offset %[1]d.", number)
		case !fits || a.Limit > 0 && number-a.Offset > a.Limit:
			note = fmt.Sprintf("Lines %d-%d. The file goes on at offset %[2]d.", a.Offset+1, number-1)
		default:
			page.WriteString(line)
			foreign = foreign || !utf8.Valid(raw)
		}
		return note == ""
	})
	switch {
	case err != nil:
		return "", err
	case last == 0:
		note = "The file is empty."
	case last <= a.Offset:
		return "", fmt.Errorf("offset %d is past the end; the last line is at offset %d", a.Offset, last-1)
	case foreign:
		note = strings.TrimSpace(note + " The file is not UTF-8; \uFFFD stands for bytes that cannot be shown.")
	case note == "":
		return page.String(), nil
	}
	return noted(page.String(), "%s", note), nil
}
