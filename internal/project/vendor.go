package project

import (
	"os"
	"path/filepath"
)

// vendor writes the vendor folder anew, where there is one, and keeps the first for restoreVendor.
func (p *project) vendor(overlay string) error {
	if !p.Exists("vendor/modules.txt") {
		return nil
	}
	if p.oldVendor == "" {
		// Beside it, so that moving it copies nothing. The go command passes over the name.
		dir, err := os.MkdirTemp(p.Root, ".kindred-")
		if err != nil {
			return err
		}
		if err := os.Rename(p.Abs("vendor"), filepath.Join(dir, "vendor")); err != nil {
			_ = os.Remove(dir) // the first error says more
			return err
		}
		p.oldVendor = dir
	}
	_, err := p.goCommand("mod", "vendor", "-overlay="+overlay)
	return err
}

func (p *project) restoreVendor() error {
	if p.oldVendor == "" {
		return nil
	}
	if err := os.RemoveAll(p.Abs("vendor")); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(p.oldVendor, "vendor"), p.Abs("vendor")); err != nil {
		return err
	}
	return p.dropOldVendor()
}

func (p *project) dropOldVendor() error { return os.RemoveAll(p.oldVendor) }
