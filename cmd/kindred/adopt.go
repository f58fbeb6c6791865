package main

import (
	"github.com/spf13/cobra"

	"github.com/kindred-gen/kindred/internal/project"
)

func newAdoptCommand() *cobra.Command {
	var opts project.AdoptOptions
	cmd := &cobra.Command{
		Use:   "adopt [packages]",
		Short: "Rewrite controller-runtime builders into markers and Adopt",
		Long: `Rewrite each controller-runtime builder in the given packages (default ./...) into markers and a
call of Adopt, add kindred to the module, and generate. Reconcile and the role stay as they are.

What has no marker becomes an option or a raw source, and the command prints the marker that could
replace it. A builder whose behaviour it cannot keep is left, with the reason. If it fails, or would
break code that compiles, it changes no file.`,
		Example: "  kindred adopt --dry-run\n  kindred adopt ./internal/controller",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			opts.Out, opts.Patterns = cmd.OutOrStdout(), patterns
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return project.Adopt(ctx, opts)
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "write nothing; print a diff of the rewritten Go files")
	addSourceFlag(cmd, &opts.Options)
	return cmd
}
