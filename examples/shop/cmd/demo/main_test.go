package main

import (
	"context"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// transcript collects the demo's output, and calls interrupt once that contains interruptAt.
type transcript struct {
	strings.Builder
	interruptAt string
	interrupt   func()
}

func (t *transcript) Write(text []byte) (int, error) {
	if t.interruptAt != "" && strings.Contains(string(text), t.interruptAt) {
		t.interrupt()
	}
	return t.Builder.Write(text)
}

// runDemo also checks that the demo leaves no file behind.
func runDemo(t *testing.T, interruptAt string) (string, error) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Chdir("../..")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &transcript{interruptAt: interruptAt, interrupt: cancel}

	err := run(ctx, out)

	NewWithT(t).Expect(os.ReadDir(temp)).To(BeEmpty())
	return out.String(), err
}

func TestDemo(t *testing.T) {
	g := NewWithT(t)
	out, err := runDemo(t, "")
	g.Expect(err).NotTo(HaveOccurred(), out)
	g.Expect(out).To(SatisfyAll(
		ContainSubstring("the wrong kind.\n  no reconcile\n"),
		ContainSubstring("<- [Catalog: ConfigMap default/prices created]\n  Ready=False (DeploymentNotReady)"),
		ContainSubstring("<- [Credentials: Secret default/payments updated]"),
		MatchRegexp(`superseded: .*\n  reconcile default/corner <- \[Catalog: `),
		ContainSubstring("Ready=True (Succeeded)\n\nAsk the operator"),
		MatchRegexp(`\$ go tool kindred why store default/corner .*\nStore default/corner, controller store\n  last run  Succeeded\n`),
		MatchRegexp(`cause  Catalog: ConfigMap default/prices updated by \S+: \.data\[tea\]`),
	))
}

func TestInterruptedDemoCleansUp(t *testing.T) {
	_, err := runDemo(t, "Delete the Service")
	NewWithT(t).Expect(err).To(MatchError(context.Canceled))
}
