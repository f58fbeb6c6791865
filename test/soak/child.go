package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// command is what the soak sends to the operator's standard input. Each is answered with vitals.
type command string

const (
	ping command = "ping"
	// measure collects garbage first.
	measure command = "measure"
	cut     command = "cut"
	mend    command = "mend"
)

// vitals counts from the operator's start.
type vitals struct {
	Reopened                time.Time
	Heap                    uint64
	Goroutines              int
	Runs, FailedRuns, Lists int64
}

func (v vitals) String() string {
	return fmt.Sprintf("heap %s, %d goroutines, %d runs (%d failed), %d informer lists",
		mebibytes(v.Heap), v.Goroutines, v.Runs, v.FailedRuns, v.Lists)
}

// child is the operator's process, as the soak sees it.
type child struct {
	kubeconfig, logPath string
	starts              int

	process  *exec.Cmd
	commands *json.Encoder
	answers  *json.Decoder
}

func (c *child) start(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	logFile, err := os.Create(c.logPath)
	if err != nil {
		return err
	}
	defer logFile.Close()

	process := exec.CommandContext(ctx, self, operatorCommand, c.kubeconfig)
	process.Stderr = logFile
	in, err := process.StdinPipe()
	if err != nil {
		return err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	c.process, c.commands, c.answers = process, json.NewEncoder(in), json.NewDecoder(out)
	c.starts++
	return nil
}

func (c *child) kill() {
	// The only errors to expect are "killed" and "already finished".
	_ = c.process.Process.Kill()
	_ = c.process.Wait()
}

func (c *child) ask(what command) (answer vitals, err error) {
	if err = c.commands.Encode(what); err == nil {
		err = c.answers.Decode(&answer)
	}
	if err != nil {
		return answer, fmt.Errorf("the operator has died: %w", err)
	}
	return answer, nil
}

func (c *child) lastLogLines() string {
	text, err := os.ReadFile(c.logPath)
	if err != nil {
		return err.Error()
	}
	// The start of a crash says more than its end.
	for _, crash := range []string{"\npanic: ", "\nfatal error: "} {
		if _, rest, found := strings.Cut(string(text), crash); found {
			return crash + rest[:min(len(rest), 4096)]
		}
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-findingsShown):], "\n")
}
