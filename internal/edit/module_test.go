package edit

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestSaveKeepsLinksAndModes(t *testing.T) {
	m := NewModule(t.TempDir(), "example.com/m")
	target := m.Abs("shared.mk")
	if err := errors.Join(os.WriteFile(target, nil, 0o600), os.Symlink(target, m.Abs("Makefile")), m.SaveText(TextFile{Name: "Makefile", Text: "new"}, "")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Lstat(target); err != nil || info.Size() != 3 || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestUndo(t *testing.T) {
	m := NewModule(t.TempDir(), "example.com/m")
	originals := map[string]string{"saved": "\ufeffa\r\nb\n", "empty": "", "removed": "c"}
	var err error
	for name, text := range originals {
		err = errors.Join(err, os.WriteFile(m.Abs(name), []byte(text), 0o644))
	}
	for _, name := range []string{"saved", "saved", "empty", "new/deep/file"} {
		err = errors.Join(err, m.SaveText(TextFile{Name: name, Text: "changed"}, ""))
	}
	if err := errors.Join(err, m.Remember("removed", "never made"), os.Remove(m.Abs("removed")), m.Undo()); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(m.Abs("*")); len(left) != len(originals) {
		t.Errorf("left %v", left)
	}
	for name, want := range originals {
		if got, err := os.ReadFile(m.Abs(name)); err != nil || string(got) != want {
			t.Errorf("%s is %q, %v", name, got, err)
		}
	}
}
