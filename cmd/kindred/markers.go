package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kindred-gen/kindred/markers"
)

func newMarkersCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:       "markers [marker]",
		Short:     "Describe the markers and their arguments",
		Example:   "  kindred markers\n  kindred markers ref",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: markers.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case markdown && len(args) > 0:
				return fmt.Errorf("--markdown prints the whole reference, and cannot pick out %s", args[0])
			case markdown:
				return markers.WriteMarkdown(cmd.OutOrStdout())
			case len(args) == 0:
				return markers.WriteText(cmd.OutOrStdout(), markers.Definitions)
			}
			name := args[0][strings.LastIndexByte(args[0], ':')+1:]
			i := slices.Index(markers.Names(), name)
			if i < 0 {
				return fmt.Errorf("unknown marker %q: %s", name, markers.Suggest(name, markers.Names(), "the markers are"))
			}
			return markers.WriteText(cmd.OutOrStdout(), markers.Definitions[i:i+1])
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the manual's page, which also covers kinds, paths and templates")
	return cmd
}
