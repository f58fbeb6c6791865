package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
)

// profileName returns the path of a side's next profiles without their endings, or "" unless they are wanted.
func (l *lab) profileName(side string, phase string) string {
	if l.profiles == "" {
		return ""
	}
	name := fmt.Sprintf("%s-%s-%s", l.name, side, phase)
	l.profiled[name]++
	return filepath.Join(l.profiles, fmt.Sprint(name, "-", l.profiled[name]))
}

// startProfile starts NAME.cpu, unless the name is "". stop ends it and writes NAME.heap.
func startProfile(name string) (stop func() error, _ error) {
	if name == "" {
		return func() error { return nil }, nil
	}
	cpu, cpuErr := os.Create(name + ".cpu")
	heap, err := os.Create(name + ".heap")
	if err = errors.Join(cpuErr, err); err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		runtime.GC()
		return errors.Join(pprof.WriteHeapProfile(heap), cpu.Close(), heap.Close())
	}, pprof.StartCPUProfile(cpu)
}

func (l *lab) withProfile(side string, work func() error) error {
	stop, err := startProfile(l.profileName(side, "all"))
	if err != nil {
		return err
	}
	return errors.Join(work(), stop())
}

func liveHeap() float64 {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
