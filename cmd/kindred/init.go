package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kindred-gen/kindred/internal/project"
)

func newInitCommand() *cobra.Command {
	var opts project.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Wire kindred into this kubebuilder project or Go module",
		Long: `Wire kindred into this kubebuilder project or Go module:

  - add the tool to go.mod, a go:generate line, and a Makefile target that runs before manifests;
  - mark each resource that PROJECT lists with a controller, and generate its package;
  - scaffold a typed reconciler and a test for each controller that has no code yet, and name
    those that kindred adopt can move over;
  - give each manager the cache transform, unless you configure the cache yourself;
  - write alert rules and a dashboard, where the project has config/prometheus.

It prints each change and what is left to do, and overwrites none of your code. If it fails, or
would break code that compiles, it changes no file. Run it again after kubebuilder create api,
or after adding a +kindred:controller marker.`,
		Example: "  kindred init\n  kindred init --source ../kindred",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts.Out = cmd.OutOrStdout()
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return project.Init(ctx, opts)
		},
	}
	addSourceFlag(cmd, &opts)
	return cmd
}

// untilInterrupted lets a command undo its changes after Ctrl-C.
func untilInterrupted(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
}

func addSourceFlag(cmd *cobra.Command, opts *project.Options) {
	cmd.Flags().StringVar(&opts.Source, "source", "", "`checkout` of kindred to point go.mod at (default: what go.mod has, or else what this program was built from)")
	cobra.CheckErr(cmd.MarkFlagDirname("source"))
}
