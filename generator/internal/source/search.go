package source

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
)

// search parses the files whose text may hold what is wanted, until found holds.
func (p *Package) search(mayHold func(src []byte) bool, found func() bool) bool {
	for _, file := range p.files {
		if found() {
			return true
		}
		if !file.parsed && (!file.read() || mayHold(file.src)) {
			p.parse(file)
		}
	}
	return found()
}

// searchOrder puts first the files that usually hold a package's group and types, so that a search
// seldom reads the large generated ones. It decides only how soon something is found.
func (f *File) searchOrder() int {
	switch name := filepath.Base(f.path); {
	case strings.HasSuffix(name, ".pb.go") || strings.Contains(name, "generated"):
		return 2
	case strings.Contains(name, "types") || strings.Contains(name, "groupversion") || name == "register.go" || name == "doc.go":
		return 0
	}
	return 1
}

// mayDeclare tests for a name that stands by itself, and not after a dot.
func mayDeclare(name string) func(src []byte) bool {
	return hasWord(name, func(before []byte) bool { return !bytes.HasSuffix(before, []byte(".")) })
}

// mayDeclareType tests for a name that stands where a type's declaration can start.
func mayDeclareType(name string) func(src []byte) bool {
	return hasWord(name, func(before []byte) bool {
		before = bytes.TrimRight(before, " \t")
		if group, opened := bytes.CutSuffix(before, []byte("(")); opened {
			before = bytes.TrimRight(group, " \t")
		}
		return slices.ContainsFunc([]string{"type", "\n", ";", "*/"}, func(end string) bool { return bytes.HasSuffix(before, []byte(end)) })
	})
}

// hasWord tests for a whole word after text that accept takes.
func hasWord(word string, accept func(before []byte) bool) func(src []byte) bool {
	return func(src []byte) bool {
		for at := 0; word != ""; at++ {
			i := bytes.Index(src[at:], []byte(word))
			if i < 0 {
				break
			}
			if at += i; !isWordByte(src, at-1) && !isWordByte(src, at+len(word)) && accept(src[:at]) {
				return true
			}
		}
		return false
	}
}

func isWordByte(src []byte, i int) bool {
	if i < 0 || i >= len(src) {
		return false
	}
	c := src[i]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}
