package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/internal/reach"
)

const reaching = `

The operator has to call inspect.Register. Without --url, kindred finds the leader's Pod in the
namespace and forwards its metrics port, as kubectl would. If that wants a token, it sends the one in
KINDRED_TOKEN, or else makes one for the Pod's own account. Your own credentials are never sent.`

func newWhyCommand() *cobra.Command {
	return asking[answer.Why]("controller", &cobra.Command{
		Use:   "why <controller> <namespace/name>",
		Short: "Ask a running operator why an object ran, and why it did not",
		Long: `Print an object's last runs with their causes, writes and outcomes, what it waits for, when it
runs next, and the events that did not wake it.` + reaching,
		Example: "  kindred why store shop/corner -n shop-system\n  kindred why store shop/corner --url http://localhost:8080",
	})
}

func newAffectsCommand() *cobra.Command {
	return asking[answer.Affects]("kind", &cobra.Command{
		Use:     "affects <kind> <namespace/name>",
		Short:   "Ask a running operator whom a change to an object would wake",
		Long:    "Print the primaries that a change to an object would wake, and what became of its last events." + reaching,
		Example: "  kindred affects secret shop/payments -n shop-system",
	})
}

func newInspectCommand() *cobra.Command {
	var o reach.Options
	var port int
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Show a running operator's page in your browser",
		Long: `Serve the operator's page on 127.0.0.1 until Ctrl-C: its relations with their rates, the objects that
run most or are stuck, and any object's timeline. It follows the leader.` + reaching,
		Example: "  kindred inspect -n shop-system",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupted(cmd)
			defer stop()
			return reach.Serve(ctx, o, port, func(address string) { fmt.Fprintf(cmd.OutOrStdout(), "Open %s\nCtrl-C stops.\n", address) })
		},
	}
	cmd.Flags().IntVar(&port, "local-port", 0, "the port on 127.0.0.1 (default: any that is free)")
	return reachingWith(&o, cmd)
}

// asking has the command put the question of its name, about an object and what the first argument names.
func asking[T interface{ Text() string }](first string, cmd *cobra.Command) *cobra.Command {
	var o reach.Options
	var format string
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 2 {
			return fmt.Errorf("usage: kindred %s", cmd.Use)
		}
		if format != "text" && format != "json" {
			return fmt.Errorf("unknown format %q: use text or json", format)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := reach.Ask[T](cmd.Context(), o, cmd.Name(), url.Values{first: {args[0]}, "object": {args[1]}})
		if err != nil {
			return err
		}
		if format == "text" {
			_, err = io.WriteString(cmd.OutOrStdout(), found.Text())
			return err
		}
		out := json.NewEncoder(cmd.OutOrStdout())
		out.SetIndent("", "  ")
		return out.Encode(found)
	}
	cmd.Flags().StringVar(&format, "format", "text", "text or json")
	return reachingWith(&o, cmd)
}

// reachingWith has the options filled in before the command runs.
func reachingWith(o *reach.Options, cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(*cobra.Command, []string) {
		klog.SetLogger(logr.Discard()) // client-go would log what it also returns.
		o.Token = os.Getenv("KINDRED_TOKEN")
	}
	flags := cmd.Flags()
	flags.DurationVar(&o.Timeout, "timeout", 30*time.Second, "how long to wait for an answer")
	flags.StringVar(&o.URL, "url", "", "the operator's metrics server, in place of the kubeconfig")
	flags.BoolVar(&o.Insecure, "insecure-skip-tls-verify", false, "with --url, accept any certificate")
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "as for kubectl")
	flags.StringVar(&o.Context, "context", "", "as for kubectl")
	flags.StringVarP(&o.Namespace, "namespace", "n", "", "the operator's namespace (default: the context's)")
	flags.StringVar(&o.Lease, "lease", "", "the operator's Lease, where the namespace has several")
	flags.StringVar(&o.Pod, "pod", "", "the Pod to ask, in place of the leader")
	flags.IntVar(&o.Port, "port", 0, "the Pod's metrics port (default: as its arguments or ports say)")
	return cmd
}
