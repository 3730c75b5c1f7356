package tool

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/qed/qed/host/internal/permit"
)

const (
	// lineWidth is how many bytes of a line a model gets unless it asks for more. A longer line is seldom code.
	lineWidth = 2000
	// shortFile is the most lines that a model can count for itself, so a whole file of no more has no numbers.
	shortFile = 20
	// cutMark starts the note that stands for the rest of a line.
	cutMark = "[… this line goes on at "
)

type readArgs struct {
	Path   string `json:"file_path"`
	Offset int    `json:"offset,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (o FileOptions) readFile(a readArgs) (Call, error) {
	if a.Offset < 0 || a.Limit < 0 || a.Column < 0 {
		return Call{}, errors.New("offset, limit and column cannot be negative")
	}
	p, err := locate(o.Workspace, a.Path)
	if err != nil {
		return Call{}, err
	}
	return o.call(permit.Read, p, func(ctx context.Context, limit int) (Result, error) {
		reader := conversationOf(ctx)
		if !reader.Verbatim {
			if result, isImage, err := readImage(p.real); isImage {
				return result, err
			}
		}
		// If the file changes during the read, the earlier version is the safe one to remember.
		version := versionOf(p.real)
		pg := page{readArgs: a, mask: o.Mask, verbatim: reader.Verbatim, room: limit - noteRoom}
		if err := pg.read(ctx, p.real); err != nil {
			return Result{}, err
		}
		result := Result{Output: pg.String(), Truncated: pg.cut || pg.more}
		// A part that the caller picked does not make up for the rest, which it read before a change.
		afresh := a.Offset == 0 && a.Column == 0 && (a.Limit == 0 || !pg.more)
		if afresh || !reader.behind(p.real, version) {
			result.Seen = Versions{p.real: version}
		}
		return result, nil
	}), nil
}

// A page is as many of the lines that were asked for as fit in room.
type page struct {
	readArgs
	mask     Mask
	verbatim bool
	room     int

	lines []string
	used  int
	// last is the number of the line being read, and length is how much of it has come.
	last, length int
	// kept is the part of that line that may be shown.
	kept []byte
	// cut means that a line is not whole, and more that lines follow the page.
	cut, more bool
	foreign   bool
}

func (pg *page) read(ctx context.Context, path string) error {
	err := eachLine(ctx, path, bufio.NewReaderSize(nil, 64<<10), func(number int, piece []byte) bool {
		if number != pg.last {
			pg.endLine()
			pg.last = number
			pg.more = pg.more || pg.Limit > 0 && len(pg.lines) == pg.Limit
		}
		if number > pg.Offset && !pg.more {
			skip := min(max(pg.start()-pg.length, 0), len(piece))
			take := min(pg.width()+longestKey-len(pg.kept), len(piece)-skip)
			pg.kept = append(pg.kept, piece[skip:skip+take]...)
			pg.length += len(piece)
		}
		return !pg.more
	})
	pg.endLine()
	switch {
	case err != nil:
		return err
	case pg.last > 0 && pg.last <= pg.Offset:
		return fmt.Errorf("offset %d is past the end; the last line is at offset %d", pg.Offset, pg.last-1)
	case pg.Column > 0 && len(pg.lines) > 0 && pg.lines[0] == "":
		return fmt.Errorf("column %d is past the end of line %d", pg.Column, pg.Offset+1)
	}
	return nil
}

// start is where the shown part of the current line begins.
func (pg *page) start() int {
	if len(pg.lines) == 0 {
		return pg.Column
	}
	return 0
}

// width is the most bytes to show of the current line.
func (pg *page) width() int {
	const markRoom = 100
	if pg.verbatim || pg.start() > 0 {
		return pg.room - markRoom
	}
	return min(lineWidth, pg.room-markRoom)
}

// endLine adds the line that has been read to the page, if it fits.
func (pg *page) endLine() {
	if pg.length == 0 {
		return
	}
	text, rest := string(pg.kept), pg.length-pg.start()
	var line string
	var cut bool
	// Bytes that are not UTF-8 grow when they are replaced, so the first line may need a second try.
	for width := pg.width(); ; width /= 2 {
		shown := pg.mask.head(text, width)
		pg.foreign = pg.foreign || !utf8.ValidString(shown)
		line = validUTF8(pg.mask.apply(shown))
		cut = len(shown) < rest && text[len(shown):] != "\n"
		if cut {
			line += fmt.Sprintf("%soffset %d, column %d, for %d bytes]\n", cutMark, pg.last-1, pg.start()+len(shown), rest-len(shown))
		} else {
			line += text[len(shown):]
		}
		if len(pg.lines) > 0 || len(pg.prefix(pg.last))+len(line) <= pg.room {
			break
		}
	}
	pg.kept, pg.length = pg.kept[:0], 0
	pg.used += len(pg.prefix(pg.last)) + len(line)
	if pg.used > pg.room {
		pg.more = true
		return
	}
	pg.lines, pg.cut = append(pg.lines, line), pg.cut || cut
}

func (pg *page) prefix(number int) string {
	if pg.verbatim {
		return ""
	}
	return fmt.Sprintf("%d\t", number)
}

func (pg *page) String() string {
	numbered := pg.Offset > 0 || pg.more || len(pg.lines) > shortFile
	var text strings.Builder
	for i, line := range pg.lines {
		if numbered {
			text.WriteString(pg.prefix(pg.Offset + 1 + i))
		}
		text.WriteString(line)
	}
	var notes []string
	if pg.last == 0 {
		notes = append(notes, "The file is empty.")
	}
	if pg.more {
		notes = append(notes, fmt.Sprintf("Lines %d-%d. The file goes on at offset %[2]d.", pg.Offset+1, pg.Offset+len(pg.lines)))
	}
	if pg.foreign {
		notes = append(notes, "The file is not UTF-8; \uFFFD stands for bytes that cannot be shown.")
	}
	if notes == nil {
		return text.String()
	}
	return noted(text.String(), "%s", strings.Join(notes, " "))
}
