package generator

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/parallel"
)

// temporaryPrefix, and then a process ID, names a file until it is complete.
const temporaryPrefix = "." + OutputFile + "."

// Apply makes the changes, and clears away what a killed run has left. Each file is replaced atomically.
func (p *Plan) Apply() error {
	folders, _ := os.ReadDir(p.output) // with no folder, nothing is left
	if err := parallel.Try(len(folders), func(i int) error { return removeTemporaries(filepath.Join(p.output, folders[i].Name())) }); err != nil {
		return err
	}
	return parallel.Try(len(p.Changes), func(i int) error { return p.Changes[i].apply() })
}

func removeTemporaries(dir string) error {
	entries, _ := os.ReadDir(dir) // it may be a file
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), temporaryPrefix) {
			continue
		}
		if err := remove(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes a file, and its folder if that holds nothing else.
func remove(name string) error {
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(filepath.Dir(name)) // fails, as it should, where the folder holds anything else
	return nil
}

func (c Change) apply() error {
	if c.New == nil {
		return remove(c.Path)
	}
	// A run that starts meanwhile takes the temporary file for a leftover, but only once.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		if err := c.write(); !errors.Is(err, fs.ErrNotExist) || attempt == attempts {
			return err
		}
	}
}

// Unlike the libraries for atomic writes, write does not wait for the disk: that would take
// longer than all else, and the next run replaces a file that a crash has cut short.
func (c Change) write() error {
	dir := filepath.Dir(c.Path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temporary := filepath.Join(dir, temporaryPrefix+strconv.Itoa(os.Getpid()))
	err := os.WriteFile(temporary, c.New, 0o644)
	if err == nil {
		err = os.Rename(temporary, c.Path)
	}
	if err != nil {
		_ = os.Remove(temporary) // the first error says more
	}
	return err
}
