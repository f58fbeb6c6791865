package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
)

// jobVariable holds a child process's job as JSON.
const jobVariable = "KINDRED_BENCH_JOB"

// job is an operator to run apart from the load generator, or else a command to measure.
type job struct {
	Operator, Kubeconfig, Namespace, Profile string
	Side                                     operators.Side
	Primaries                                int

	Command []string
}

var childOperators = map[string]operators.Setup{"apps": operators.Apps, "consumers": operators.Consumers, "sites": operators.Sites}

// question asks a child's operator for a reading.
type question struct {
	// Result is the one to count primaries with.
	Result int
	// Heap asks for the live heap, which costs two collections.
	Heap bool
}

// reading is a process's use of resources so far.
type reading struct {
	CPU, Wall   time.Duration
	Bytes       float64
	Runs, Count int
}

func becomeChildIfAsked() {
	encoded := os.Getenv(jobVariable)
	if encoded == "" {
		return
	}
	var j job
	err := json.Unmarshal([]byte(encoded), &j)
	if err == nil && j.Command != nil {
		err = j.measureCommand()
	} else if err == nil {
		err = profiled(j.Profile, j.serve)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serve runs the operator and answers questions until its input ends.
func (j job) serve() error {
	cfg, err := clientcmd.BuildConfigFromFlags("", j.Kubeconfig)
	if err != nil {
		return err
	}
	op := operators.Operator{Setup: childOperators[j.Operator], Side: j.Side, Probe: operators.NewProbe(j.Primaries), Namespace: j.Namespace}
	return beside(context.Background(), func(ctx context.Context) error { return op.Run(ctx, cfg) }, func(ctx context.Context) error {
		for questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ctx.Err() == nil; {
			var q question
			if err := questions.Decode(&q); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			answer := reading{Runs: int(op.Probe.Runs.Load()), Count: op.Probe.Count(q.Result)}
			if q.Heap {
				answer.Bytes = liveHeap()
			}
			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
				return err
			}
			answer.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
			if err := answers.Encode(answer); err != nil {
				return err
			}
		}
		return nil
	})
}

func liveHeap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// measureCommand runs in a small process of its own, because Linux counts a parent's peak memory
// as its child's.
func (j job) measureCommand() error {
	command, began := exec.Command(j.Command[0], j.Command[1:]...), time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	peak := float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(reading{Wall: time.Since(began), Bytes: peak})
}

func (j job) process(ctx context.Context) (*exec.Cmd, error) {
	self, selfErr := os.Executable()
	encoded, err := json.Marshal(j)
	process := exec.CommandContext(ctx, self)
	process.Env, process.Stderr = append(os.Environ(), jobVariable+"="+string(encoded)), os.Stderr
	return process, errors.Join(selfErr, err)
}

// child is an operator in a process of its own.
type child struct {
	side      operators.Side
	process   *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
}

// withChildren does the work while each side of the job's operator runs in a child process.
func (l *lab) withChildren(ctx context.Context, j job, sides []operators.Side, work func([]*child) error) (err error) {
	var children []*child
	defer func() {
		for _, c := range children {
			err = errors.Join(err, c.questions.Close(), c.process.Wait())
		}
	}()
	for _, side := range sides {
		j.Side, j.Kubeconfig, j.Profile = side, l.kubeconfig, l.profilePath(side)
		process, err := j.process(ctx)
		if err != nil {
			return err
		}
		questions, inErr := process.StdinPipe()
		answers, outErr := process.StdoutPipe()
		if err := errors.Join(inErr, outErr, process.Start()); err != nil {
			return err
		}
		children = append(children, &child{side, process, questions, json.NewDecoder(answers)})
	}
	return work(children)
}

func (c *child) ask(q question) (answer reading, err error) {
	if err = json.NewEncoder(c.questions).Encode(q); err == nil {
		err = c.answers.Decode(&answer)
	}
	return answer, err
}

func (c *child) awaitRuns(ctx context.Context, total int) error {
	return await(ctx, fmt.Sprintf("%d runs of %s", total, c.side), 10*time.Millisecond, func() (bool, error) {
		answer, err := c.ask(question{})
		return answer.Runs >= total, err
	})
}

// settled returns a reading once so many primaries have the result and no run has started for a
// quiet spell.
func (c *child) settled(ctx context.Context, primaries int, q question) (reading, error) {
	previous := -1
	err := await(ctx, fmt.Sprintf("%d of %s's primaries to reach %d", primaries, c.side, q.Result), quietSpell, func() (bool, error) {
		answer, err := c.ask(question{Result: q.Result})
		quiet := answer.Runs == previous
		previous = answer.Runs
		return quiet && answer.Count >= primaries, err
	})
	if err != nil {
		return reading{}, err
	}
	return c.ask(q)
}
