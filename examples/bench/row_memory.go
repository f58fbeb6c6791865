package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// heaps holds each side's live heap.
type heaps map[operators.Side]float64

// readHeaps waits until so many of each child's primaries have the result.
func readHeaps(ctx context.Context, children []*child, primaries, result int) (heaps, error) {
	readings := make([]reading, len(children))
	err := inParallel(len(children), func(i int) (err error) {
		q := question{Result: result, Heap: true}
		if children[i].Side == operators.Bare {
			q.Result = 0
		}
		readings[i], err = children[i].settled(ctx, primaries, q)
		return err
	})
	all := heaps{}
	for i, c := range children {
		all[c.Side] = readings[i].Heap
	}
	return all, err
}

// secretCache creates Secrets as kubectl apply does. The last must wake the primary that names it,
// which shows that the watch has delivered the others.
func secretCache(ctx context.Context, l *lab, count int) error {
	body := strings.Repeat("x", 8<<10)
	target := report.Target{Text: "10×, and under 1 KB", Ratio: 10, AtMost: 1000}
	size := l.meter(report.Bytes, target, "Cache per applied 8 KiB Secret")
	size.also(operators.Custom, level, "a hand-written cache transform")
	for range l.repeats(3, 1) {
		namespace, err := l.newNamespace(ctx)
		if err != nil {
			return err
		}
		if err := l.api.Create(ctx, newConsumer(namespace, 0, count-1)); err != nil {
			return err
		}
		secrets := objects(count, func(i int) *corev1.Secret {
			secret := newSecret(namespace, i)
			secret.Annotations, secret.StringData = map[string]string{corev1.LastAppliedConfigAnnotation: body}, map[string]string{"key": body}
			return secret
		})
		err = l.withChildren(ctx, jobIn(namespace, "consumers", 1), sidesWithCustom, func(children []*child) error {
			empty, err := readHeaps(ctx, children, 1, 1)
			if err != nil {
				return err
			}
			if err := errors.Join(l.create(ctx, secrets[:count-1]), l.create(ctx, secrets[count-1:])); err != nil {
				return err
			}
			for _, c := range children {
				if _, err := c.until(ctx, "a second run", quietSpell, 0, func(r reading) bool { return r.Runs >= 2 }); err != nil {
					return err
				}
			}
			full, err := readHeaps(ctx, children, 1, 1)
			for side := range full {
				size.add(side, (full[side]-empty[side])/float64(count))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ownMemory compares each side's heap with that of a controller that has the same informers and no
// relations. Every primary must find its three related objects.
func ownMemory(ctx context.Context, l *lab, count int) error {
	alone := l.meter(report.Bytes, level, "Own memory per primary with three relations")
	// Heaps that should be equal differ by some tens of kilobytes.
	left := l.meter(report.Bytes, report.Target{Text: "0, to within 50 B", AtMost: 50, NoRatio: true}, "Own memory per primary after its deletion")
	leaked := l.meter(report.Bytes, left.line.Target, "What a further round of creating and deleting adds to that")
	related := l.meter(report.Bytes, level, "Own memory per primary together with its Secret, Pod and child")
	namespace, err := l.newNamespace(ctx)
	if err != nil {
		return err
	}
	newSite := func(i int) *benchv1.Site {
		return &benchv1.Site{ObjectMeta: meta(namespace, i), Spec: benchv1.SiteSpec{Secret: operators.Name(i), Pods: byLabels(i)}}
	}
	// One more Site stays throughout. Its first run shows that an operator has started.
	if err := l.create(ctx, slices.Concat(
		objects(count+1, func(i int) *corev1.Secret { return newSecret(namespace, i) }),
		objects(count+1, func(i int) *corev1.Pod { return newPod(namespace, i, i) }),
		[]client.Object{newSite(count)},
	)); err != nil {
		return err
	}

	// own files what each side has gained beyond the bare one.
	own := func(m *meter, from, to heaps) {
		for _, side := range sides {
			m.add(side, (to[side]-from[side]-to[operators.Bare]+from[operators.Bare])/float64(count))
		}
	}
	return l.withChildren(ctx, jobIn(namespace, "sites", count+1), append(slices.Clone(sides), operators.Bare), func(children []*child) error {
		after := func(changeErr error, primaries, result int) (heaps, error) {
			if changeErr != nil {
				return nil, changeErr
			}
			return readHeaps(ctx, children, primaries, result)
		}
		start, err := readHeaps(ctx, children, 1, 2)
		if err != nil {
			return err
		}
		previous := start
		for round := range l.repeats(3, 2) {
			sites := objects(count, newSite)
			created, err := after(l.create(ctx, sites), count+1, 2)
			if err != nil {
				return err
			}
			owned := objects(count, func(i int) *corev1.ConfigMap {
				return &corev1.ConfigMap{ObjectMeta: ownedMeta(namespace, i, "Site", sites[i])}
			})
			complete, err := after(l.create(ctx, owned), count, 3)
			if err != nil {
				return err
			}
			// A deleted primary has no run to wait for.
			doomed := slices.Concat(sites, owned)
			emptied, err := after(inParallel(len(doomed), func(i int) error { return l.api.Delete(ctx, doomed[i]) }), 0, 0)
			if err != nil {
				return err
			}
			own(alone, previous, created)
			own(related, nil, complete)
			own(left, start, emptied)
			if round > 0 {
				own(leaked, previous, emptied)
			}
			previous = emptied
		}
		return nil
	})
}
