package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/templates/graph"
)

func newGraphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "graph [packages]",
		Short: "Print the controllers and their relations",
		Long: `Print the controllers in the given packages (default ./...) and their relations.

In a diagram, a thick line leads to an owned kind and a dashed one to an optional kind. JSON also
holds each controller's RBAC rules.`,
		Example: "  kindred graph\n  kindred graph --format dot | dot -Tsvg > graph.svg",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			render, err := graph.Format(format)
			if err != nil {
				return err
			}
			found, err := generator.Load(generator.Options{Patterns: patterns})
			if err != nil {
				return err
			}
			reportGaps(cmd, found)
			_, err = io.WriteString(cmd.OutOrStdout(), render(found.Controllers))
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", graph.Formats[0], "one of "+strings.Join(graph.Formats, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(graph.Formats, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}
