package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/generator/model"
)

func newGenerateCommand() *cobra.Command {
	var opts generator.Options
	var check bool
	cmd := &cobra.Command{
		Use:   "generate [packages]",
		Short: "Write a package for each +kindred:controller marker",
		Long: `Write a package for each +kindred:controller marker in the given packages (default ./...).

Unchanged files are left alone, the output of a removed marker is deleted, and a run with
errors writes nothing.`,
		Example: "  kindred generate\n  kindred generate --check ./api/...",
		RunE: func(cmd *cobra.Command, patterns []string) error {
			opts.Patterns = patterns
			plan, err := generator.NewPlan(opts)
			if err != nil {
				return err
			}
			reportGaps(cmd, plan.Project)
			if check {
				return checkPlan(cmd.OutOrStdout(), plan)
			}
			return applyPlan(cmd.OutOrStdout(), plan)
		},
	}
	cmd.Flags().StringVar(&opts.Output, "output", "", "`folder` for the generated packages (default "+generator.DefaultOutput+" under the module's root)")
	cmd.Flags().StringVar(&opts.HeaderFile, "header-file", "", "`file` of Go comments, such as a licence, to put at the top of each generated file")
	cmd.Flags().BoolVar(&check, "check", false, "write nothing; print a diff and exit 1 if the output is stale, missing or orphaned")
	cobra.CheckErr(cmd.MarkFlagDirname("output"))
	return cmd
}

// reportGaps says what kindred could not search, and where it looked if it found nothing.
func reportGaps(cmd *cobra.Command, project *model.Project) {
	if project.Warnings != nil {
		cmd.PrintErrln(project.Warnings)
	}
	if len(project.Controllers) == 0 {
		cmd.PrintErrf("found no +kindred:controller marker in:\n\t%s\nto search a module outside these, name its folder or import path\n", strings.Join(project.Packages, "\n\t"))
	}
}

func checkPlan(out io.Writer, plan *generator.Plan) error {
	var problems []string
	for _, change := range plan.Changes {
		if _, err := out.Write(change.Diff()); err != nil {
			return err
		}
		state := "stale"
		if change.Old == nil {
			state = "missing"
		} else if change.New == nil {
			state = "orphaned"
		}
		problems = append(problems, change.Name+" is "+state)
	}
	if problems == nil {
		return nil
	}
	return errors.New(strings.Join(problems, "\n") + "\nrun kindred generate")
}

func applyPlan(out io.Writer, plan *generator.Plan) error {
	// An interrupt waits for the writes, which are quick, so that it leaves no temporary file.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.Join(plan.Apply(), context.Cause(interrupted))
	stop()
	if err != nil {
		return err
	}
	for _, change := range plan.Changes {
		verb := "wrote"
		if change.New == nil {
			verb = "removed"
		}
		if _, err := fmt.Fprintln(out, verb, change.Name); err != nil {
			return err
		}
	}
	return nil
}
