// Package edit changes the files of a user's module. It keeps their layout and line ends, and can
// undo all that it has written.
package edit

import (
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"
)

// Module is a Go module on disk. Its files are named from its root, with slashes.
type Module struct {
	// Root is the module's folder, and Path its import path.
	Root, Path string
	// Files holds the Go files that have been read or started, and Fset their positions.
	Files []*GoFile
	Fset  *token.FileSet
	// Changes describes what has been done, a line for each.
	Changes []string

	// originals holds nil for a file that did not exist.
	originals map[string][]byte
}

// NewModule returns a module of which nothing has been read.
func NewModule(root, importPath string) *Module {
	return &Module{Root: root, Path: importPath, Fset: token.NewFileSet(), originals: map[string][]byte{}}
}

// Abs returns a file's absolute path.
func (m *Module) Abs(name string) string { return filepath.Join(m.Root, filepath.FromSlash(name)) }

// NameOf is the reverse of [Module.Abs].
func (m *Module) NameOf(absolute string) string {
	name, _ := filepath.Rel(m.Root, absolute)
	return filepath.ToSlash(name)
}

// Exists reports whether there is such a file or folder.
func (m *Module) Exists(name string) bool {
	_, err := os.Stat(m.Abs(name))
	return err == nil
}

// File returns the first Go file that match accepts, or nil.
func (m *Module) File(match func(*GoFile) bool) *GoFile {
	if i := slices.IndexFunc(m.Files, match); i >= 0 {
		return m.Files[i]
	}
	return nil
}

// Named returns the Go file of this name, or nil.
func (m *Module) Named(name string) *GoFile {
	return m.File(func(f *GoFile) bool { return f.Name == name })
}

// Report notes a change to a file.
func (m *Module) Report(name, format string, args ...any) {
	if change := name + ": " + fmt.Sprintf(format, args...); !slices.Contains(m.Changes, change) {
		m.Changes = append(m.Changes, change)
	}
}

// Remember lets [Module.Undo] bring back files that another program is about to write.
func (m *Module) Remember(names ...string) error {
	for _, name := range names {
		if _, known := m.originals[name]; known {
			continue
		}
		data, err := os.ReadFile(m.Abs(name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		m.originals[name] = data
	}
	return nil
}

// RememberNew lets [Module.Undo] remove a file that another program has made, unless it was remembered.
func (m *Module) RememberNew(name string) {
	if _, known := m.originals[name]; !known {
		m.originals[name] = nil
	}
}

// Undo makes every file that was written or remembered what it was.
func (m *Module) Undo() error {
	var errs []error
	for name, original := range m.originals {
		switch now, err := os.ReadFile(m.Abs(name)); {
		case original == nil && err == nil:
			errs = append(errs, os.Remove(m.Abs(name)))
			// This stops at the first folder that holds anything else.
			for dir := path.Dir(name); dir != "." && os.Remove(m.Abs(dir)) == nil; {
				dir = path.Dir(dir)
			}
		case original != nil && (err != nil || !bytes.Equal(now, original)):
			errs = append(errs, writeFile(m.Abs(name), original))
		}
	}
	return errors.Join(errs...)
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
