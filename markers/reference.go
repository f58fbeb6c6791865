package markers

import (
	_ "embed"
	"fmt"
	"io"
	"strings"
	"text/template"
)

//go:embed reference.md.tmpl
var referenceTemplate string

// WriteMarkdown writes the manual's page on markers.
func WriteMarkdown(w io.Writer) error {
	cell := strings.NewReplacer("|", `\|`).Replace
	page, err := template.New("").Funcs(template.FuncMap{"cell": cell}).Parse(referenceTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Definitions                                                  []*Definition
		Common                                                       []Argument
		MarkerBytes, FileMiB, Depth, Paths, Instances, WorkersAtMost int
		StatusFields                                                 int
	}{Definitions, CommonArguments, MaxMarkerBytes, MaxFileBytes >> 20, MaxDepth, MaxPaths, MaxInstances, MaxWorkers, MaxStatusFields})
}

// WriteText writes the given markers and their arguments for a terminal.
func WriteText(w io.Writer, definitions []*Definition) error {
	var out strings.Builder
	arguments := func(all []Argument) {
		for _, arg := range all {
			required := ""
			if arg.Required {
				required = " (required)"
			}
			fmt.Fprintf(&out, "    %s=<%s>%s\n%s", arg.Name, arg.Value, required, wrap(arg.Help, "        "))
		}
	}
	common := false
	for _, d := range definitions {
		fmt.Fprintf(&out, "%s%s\n%s    // %s%s:%s\n\n", Prefix, d.Name, wrap(d.Help+" "+d.Placement(), "    "), Prefix, d.Name, d.Example)
		arguments(d.Own)
		if d.Common {
			out.WriteString("    and the common arguments\n")
			common = true
		}
		out.WriteString("\n")
	}
	if common {
		out.WriteString("Common arguments\n")
		arguments(CommonArguments)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Placement says in a sentence where the marker stands.
func (d *Definition) Placement() string {
	switch {
	case d.Name == Controller:
		return "Stands on a type."
	case d.OnField:
		return "Stands on a field at any depth below the primary, or beside `+kindred:controller`."
	}
	return "Stands beside `+kindred:controller`."
}

func wrap(text, indent string) string {
	const width = 80
	var out strings.Builder
	line := indent
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "`", "")) {
		if len(line)+len(word) > width {
			out.WriteString(strings.TrimRight(line, " ") + "\n")
			line = indent
		}
		line += word + " "
	}
	return out.String() + strings.TrimRight(line, " ") + "\n"
}
