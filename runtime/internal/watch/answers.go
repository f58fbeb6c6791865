package watch

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// answerLifetime is how long an unused answer is kept. It holds what metadataOnly is meant to keep out of memory.
const answerLifetime = time.Second

// Question is a read of whole objects from the API server: of one key, or with no name of a selector.
type Question struct {
	Type     object.Type
	Key      client.ObjectKey
	Selector string
	// Version is what the asker knows of: the object's, or else the store's progress. The answer is no older.
	Version string
}

type answer struct {
	// turn holds a token while somebody asks the server, and guards objects and sentAt.
	turn    chan struct{}
	objects []client.Object
	sentAt  uint64
	// The shard's lock guards the rest.
	askers int
	expiry *time.Timer
}

// Share answers the question with one request for all who ask at about the same time, in any
// controller. Only a request that was sent after the tick serves. The objects must not be changed.
func (w *Watch) Share(ctx context.Context, q Question, after uint64, ask func() ([]client.Object, error)) (_ []client.Object, sentAt uint64, err error) {
	s := w.shard(q.Key.Namespace)
	if s == nil {
		objects, err := ask()
		return objects, 0, err
	}
	a := s.join(q)
	defer s.leave(q, a)
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
	if a.sentAt <= after {
		sentAt = Tick()
		objects, err := ask()
		if err != nil {
			return nil, 0, err
		}
		a.objects, a.sentAt = objects, sentAt
	}
	return a.objects, a.sentAt, nil
}

func (s *shard) join(q Question) *answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.answers.Get(q)
	if a == nil {
		a = &answer{turn: make(chan struct{}, 1)}
		s.answers.Set(q, a)
	}
	a.askers++
	return a
}

func (s *shard) leave(q Question, a *answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.askers--; a.expiry != nil {
		a.expiry.Reset(answerLifetime)
		return
	}
	a.expiry = time.AfterFunc(answerLifetime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if a.askers == 0 && s.answers.Get(q) == a {
			s.answers.Remove(q)
		}
	})
}

func (s *shard) dropAnswers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for q, a := range s.answers.All() {
		if a.expiry != nil {
			a.expiry.Stop()
		}
		s.answers.Remove(q)
	}
}
