package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
)

func jobIn(namespace, operator string, primaries int) job {
	return job{Operator: operator, Settings: operators.Settings{Namespace: namespace}, Primaries: primaries}
}

func (j job) label() string { return operators.Operator{Side: j.Side, Settings: j.Settings}.Label() }

func (j job) process(ctx context.Context) (*exec.Cmd, error) {
	self, selfErr := os.Executable()
	encoded, err := json.Marshal(j)
	process := exec.CommandContext(ctx, self)
	process.Env, process.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), os.Stderr
	return process, errors.Join(selfErr, err)
}

// child is an operator in a process of its own.
type child struct {
	job
	process   *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
}

// start runs the job's operator until it is stopped or ctx ends. The phase names its first profiles.
func (l *lab) start(ctx context.Context, j job, phase string) (*child, error) {
	j.Kubeconfig, j.Profile = l.kubeconfig, l.profileName(j.label(), phase)
	process, err := j.process(ctx)
	if err != nil {
		return nil, err
	}
	questions, inErr := process.StdinPipe()
	answers, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return nil, err
	}
	return &child{j, process, questions, json.NewDecoder(answers)}, nil
}

// stop does nothing for a child that has ended, or never started.
func (c *child) stop() error {
	if c == nil || c.process.ProcessState != nil {
		return nil
	}
	return errors.Join(c.questions.Close(), c.process.Wait())
}

// withChildren does the work while each side of the job's operator runs in a child process.
func (l *lab) withChildren(ctx context.Context, j job, sides []operators.Side, work func([]*child) error) (err error) {
	children := make([]*child, len(sides))
	defer func() {
		for _, c := range children {
			err = errors.Join(err, c.stop())
		}
	}()
	for i := range sides {
		j.Side = sides[i]
		if children[i], err = l.start(ctx, j, "all"); err != nil {
			return err
		}
	}
	return work(children)
}

func (c *child) ask(q question) (answer reading, err error) {
	if err = json.NewEncoder(c.questions).Encode(q); err == nil {
		err = c.answers.Decode(&answer)
	}
	return answer, err
}

// active returns when the operator last ran, sent or received anything.
func (r reading) active() time.Time {
	if r.Ran.After(r.Traffic.Active) {
		return r.Ran
	}
	return r.Traffic.Active
}

// until returns the first reading that passes once the operator has been quiet for so long. It is
// patient for as long as there are runs.
func (c *child) until(ctx context.Context, what string, quiet time.Duration, result int, passes func(reading) bool) (reading, error) {
	for began := time.Now(); ; time.Sleep(quiet / 3) {
		answer, err := c.ask(question{Result: result})
		switch err = errors.Join(err, ctx.Err()); {
		case err != nil:
			return answer, fmt.Errorf("waiting for %s of %s: %w", what, c.Side, err)
		case passes(answer) && min(time.Since(began), time.Since(answer.active())) > quiet+c.Faults.Lag:
			return answer, nil
		case min(time.Since(began), time.Since(answer.Ran)) > patience, time.Since(began) > 10*patience:
			return answer, fmt.Errorf("no end to waiting for %s of %s, at %+v", what, c.Side, answer)
		}
	}
}

// settled answers once so many primaries have the result and the operator is quiet.
func (c *child) settled(ctx context.Context, primaries int, q question) (reading, error) {
	if _, err := c.until(ctx, fmt.Sprintf("%d primaries to reach %d", primaries, q.Result), quietSpell, q.Result, func(r reading) bool { return r.Count >= primaries }); err != nil {
		return reading{}, err
	}
	return c.ask(q)
}
