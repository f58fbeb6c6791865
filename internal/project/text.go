package project

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

const byteOrderMark = "\ufeff"

// textFile is a file with Unix line ends while it is edited, and with its own when it is saved.
type textFile struct {
	// name is the path from the module's root, with slashes.
	name, text string
	bom, crlf  bool
}

func (p *project) readText(name string) (textFile, error) {
	data, err := os.ReadFile(p.path(name))
	text, bom := strings.CutPrefix(string(data), byteOrderMark)
	crlf := 2*strings.Count(text, "\r\n") > strings.Count(text, "\n")
	return textFile{name: name, text: strings.ReplaceAll(text, "\r\n", "\n"), bom: bom, crlf: crlf}, err
}

// saveText writes a file and reports what changed.
func (p *project) saveText(f textFile, change string) error {
	if f.crlf {
		f.text = strings.ReplaceAll(f.text, "\n", "\r\n")
	}
	if f.bom {
		f.text = byteOrderMark + f.text
	}
	if err := writeFile(p.path(f.name), []byte(f.text)); err != nil {
		return err
	}
	p.report(f.name, "%s", change)
	return nil
}

func writeFile(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return maybe.WriteFile(path, data, 0o644)
}
