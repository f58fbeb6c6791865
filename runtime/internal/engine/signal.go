package engine

import "github.com/kindred-gen/kindred/runtime/internal/cause"

// Signal is a run and a topic. Package runtime's handles are made of it, and so show neither.
type Signal struct {
	run   *Run
	topic cause.Topic
}

// Signal returns the run's signal for the topic.
func (r *Run) Signal(topic cause.Topic) Signal { return Signal{r, topic} }

// Run returns the signal's run.
func (s Signal) Run() *Run { return s.run }

// Topic returns what the signal is for.
func (s Signal) Topic() cause.Topic { return s.topic }
