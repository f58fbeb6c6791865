package project

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/internal/edit"
)

const rbacMarker = "+kubebuilder:rbac"

var (
	makeInclude    = regexp.MustCompile(`(?m)^-?include[ \t]+([^#\n]*)`)
	makeAssignment = regexp.MustCompile(`(?m)^(?:export +)?([\w-]+)[ \t]*[:?+]*=((?:.*\\\n)*.*)`)
	makeVariable   = regexp.MustCompile(`\$[({]([\w-]+)[)}]`)
	makeCommand    = regexp.MustCompile(`(?m)^\t(?:.*\\\n)*.*`)
	changesFolder  = regexp.MustCompile(`(^|[\s@(;&])(cd|pushd)\s`)
	roleOption     = regexp.MustCompile(`\s["']?rbac:\S*roleName=([^\s,\\]+)`)
	pathsOption    = regexp.MustCompile(`\s["']?paths=("[^"]*"|'[^']*'|\{[^}]*\}|\S+)`)
)

// roleCommand is a line of a recipe in which controller-gen writes a role.
type roleCommand struct {
	file *edit.TextFile
	role string
	// patterns holds its paths, from the module's root and without ./ in front.
	patterns []string
	// at is the offset at which a further option can go, or 0 where that is not certain.
	at int
}

func (c roleCommand) reads(dir string) bool {
	return slices.ContainsFunc(c.patterns, func(pattern string) bool {
		tree, isTree := strings.CutSuffix(pattern, "...")
		return isTree && strings.HasPrefix(dir+"/", tree) || path.Clean(pattern) == dir
	})
}

// wireRBAC makes sure that the role is written from the generated packages too.
func (p *project) wireRBAC() error {
	commands := p.roleCommands()
	// A command that finds no marker writes nothing. With some, it would overwrite the real role.
	if writing := slices.DeleteFunc(slices.Clone(commands), func(c roleCommand) bool {
		return p.File(func(f *edit.GoFile) bool { return strings.Contains(f.Text, rbacMarker) && c.reads(f.Dir()) }) == nil
	}); len(writing) > 0 {
		commands = writing
	}
	missing, grants := map[string]bool{}, false
	for _, dir := range p.generatedDirs() {
		if !slices.ContainsFunc(commands, func(c roleCommand) bool { return c.reads(dir) }) {
			missing["paths=./"+path.Dir(dir)+"/..."] = true
			generated, _ := p.ReadText(path.Join(dir, generator.OutputFile))
			grants = grants || strings.Contains(generated.Text, rbacMarker)
		}
	}
	option := strings.Join(slices.Sorted(maps.Keys(missing)), " ")
	if option == "" {
		return nil
	}
	if len(commands) == 0 || slices.ContainsFunc(commands, func(c roleCommand) bool { return c.at == 0 || c.role != commands[0].role }) {
		if grants {
			p.leave("Give the controller-gen that writes the operator's role %s,\nor the role will lack the generated rules.", option)
		}
		return nil
	}
	var files []*edit.TextFile
	for _, c := range slices.Backward(commands) {
		c.file.Text = c.file.Text[:c.at] + option + " " + c.file.Text[c.at:]
		files = append(files, c.file)
	}
	for _, file := range slices.Compact(files) {
		if err := p.SaveText(*file, "added "+option+" to controller-gen, for the generated RBAC"); err != nil {
			return err
		}
	}
	return nil
}

// roleCommands searches the Makefile and what it includes.
func (p *project) roleCommands() (commands []roleCommand) {
	files, variables := p.readMakefiles()
	for _, file := range files {
		for _, line := range makeCommand.FindAllStringIndex(file.Text, -1) {
			written := file.Text[line[0]:line[1]]
			expanded := expand(written, variables)
			roles := roleOption.FindAllStringSubmatch(expanded, -1)
			if len(roles) == 0 || changesFolder.MatchString(expanded) || strings.HasPrefix(strings.TrimLeft(written, "\t @"), "#") {
				continue
			}
			c := roleCommand{file: file, role: roles[0][1]}
			for _, option := range pathsOption.FindAllStringSubmatch(expanded, -1) {
				for pattern := range strings.FieldsFuncSeq(option[1], func(r rune) bool { return strings.ContainsRune("{},;\"'\\ \t\n", r) }) {
					c.patterns = append(c.patterns, strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), p.Path+"/"))
				}
			}
			// With no paths it reads the working folder, which a first one would take away.
			if role := roleOption.FindStringIndex(written); role != nil && len(roles) == 1 && c.patterns != nil {
				c.at = line[0] + role[0] + 1
			}
			commands = append(commands, c)
		}
	}
	return commands
}

func (p *project) readMakefiles() (files []*edit.TextFile, variables map[string]string) {
	names := []string{"Makefile"}
	variables = map[string]string{}
	for i := 0; i < len(names); i++ {
		file, err := p.ReadText(names[i])
		if err != nil {
			continue // make itself reports a file that it needs
		}
		files = append(files, &file)
		for _, assignment := range makeAssignment.FindAllStringSubmatch(file.Text, -1) {
			variables[assignment[1]] = strings.TrimSpace(variables[assignment[1]] + " " + assignment[2])
		}
		for _, include := range makeInclude.FindAllStringSubmatch(file.Text, -1) {
			for pattern := range strings.FieldsSeq(expand(include[1], variables)) {
				matches, _ := fs.Glob(os.DirFS(p.Root), path.Clean(pattern))
				names = append(names, slices.DeleteFunc(matches, func(name string) bool { return slices.Contains(names, name) })...)
			}
		}
	}
	return files, variables
}

// expand replaces the plain variables of make, each once, so that it ends where one refers to itself.
func expand(text string, variables map[string]string) string {
	return makeVariable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value, defined := variables[name]
		if !defined {
			return reference
		}
		others := maps.Clone(variables)
		delete(others, name)
		return expand(value, others)
	})
}
