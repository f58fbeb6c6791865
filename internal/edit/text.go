package edit

import (
	"os"
	"strings"
)

const byteOrderMark = "\ufeff"

// TextFile is a file with Unix line ends while it is edited, and with its own when it is saved.
type TextFile struct {
	Name, Text string
	bom, crlf  bool
}

// ReadText reads a file of the module.
func (m *Module) ReadText(name string) (TextFile, error) {
	data, err := os.ReadFile(m.Abs(name))
	text, bom := strings.CutPrefix(string(data), byteOrderMark)
	crlf := 2*strings.Count(text, "\r\n") > strings.Count(text, "\n")
	return TextFile{Name: name, Text: strings.ReplaceAll(text, "\r\n", "\n"), bom: bom, crlf: crlf}, err
}

// SaveText writes a file and reports what changed.
func (m *Module) SaveText(f TextFile, change string) error {
	if f.crlf {
		f.Text = strings.ReplaceAll(f.Text, "\n", "\r\n")
	}
	if f.bom {
		f.Text = byteOrderMark + f.Text
	}
	if err := m.Remember(f.Name); err != nil {
		return err
	}
	if err := writeFile(m.Abs(f.Name), []byte(f.Text)); err != nil {
		return err
	}
	m.Report(f.Name, "%s", change)
	return nil
}
