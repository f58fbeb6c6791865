package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

const tourTimeout = 3 * time.Minute

var corner = client.ObjectKey{Namespace: "default", Name: "corner"}

// tour makes changes as a user would, and prints the runs that follow.
type tour struct {
	out     io.Writer
	client  client.Client
	manager *kindredtest.Manager

	sick        atomic.Bool
	probeFailed chan struct{}
}

func (t *tour) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tourTimeout)
	defer cancel()
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: corner.Namespace, Name: name} }
	catalog := &corev1.ConfigMap{ObjectMeta: named("prices"), Data: map[string]string{"tea": "3"}}
	credentials := &corev1.Secret{ObjectMeta: named("payments"), StringData: map[string]string{"token": "one"}}
	store := &shopv1.Store{ObjectMeta: named(corner.Name), Spec: shopv1.StoreSpec{
		Catalog: catalog.Name, Credentials: &corev1.LocalObjectReference{Name: credentials.Name},
	}}
	setPrice := func(price int) error {
		catalog.Data["tea"] = strconv.Itoa(price)
		return t.client.Update(ctx, catalog)
	}
	startPods := func() error { return controlplane.FinishRollout(ctx, t.client, corner) }

	if err := t.client.Create(ctx, credentials); err != nil {
		return err
	}
	if err := t.manager.WaitUntilSettled(ctx); err != nil {
		return err
	}
	for _, step := range []struct {
		title  string
		change func() error
	}{
		{"Create Store corner. It names Secret payments, and ConfigMap prices, which does not exist yet.", func() error {
			return t.client.Create(ctx, store)
		}},
		{"Create a Secret named prices: the right name, but the wrong kind.", func() error {
			return t.client.Create(ctx, &corev1.Secret{ObjectMeta: named(catalog.Name)})
		}},
		{"Create ConfigMap prices. The operator's own writes (Deployment, Service, status) wake nothing.", func() error {
			return t.client.Create(ctx, catalog)
		}},
		{"The Pods come up.", startPods},
		{"Delete the Service.", func() error {
			return t.client.Delete(ctx, &corev1.Service{ObjectMeta: named(corner.Name)})
		}},
		{"Rotate Secret payments, of which the operator caches only metadata.", func() error {
			credentials.Data["token"] = []byte("two")
			return t.client.Update(ctx, credentials)
		}},
		{"The new Pods come up but answer 503, so a reconcile waits for up to five minutes. Edit the catalog.", func() error {
			t.sick.Store(true)
			if err := startPods(); err != nil {
				return err
			}
			select {
			case <-t.probeFailed:
				return setPrice(4)
			case <-ctx.Done():
				return ctx.Err()
			}
		}},
		{"Edit the catalog 20 times in a row.", func() error {
			for price := range 20 {
				if err := setPrice(5 + price); err != nil {
					return err
				}
			}
			return nil
		}},
		{"The Pods come up healthy.", func() error {
			t.sick.Store(false)
			return startPods()
		}},
	} {
		fmt.Fprintf(t.out, "\n%s\n", step.title)
		if err := step.change(); err != nil {
			return err
		}
		if err := t.report(ctx); err != nil {
			return err
		}
	}
	return nil
}

// probe answers for the Pods.
func (t *tour) probe(context.Context, string) error {
	if !t.sick.Load() {
		return nil
	}
	select {
	case t.probeFailed <- struct{}{}:
	default:
	}
	return errors.New("503 Service Unavailable")
}

func (t *tour) report(ctx context.Context) error {
	if err := t.manager.WaitUntilSettled(ctx); err != nil {
		return err
	}
	runs := t.manager.TakeRuns()
	if len(runs) == 0 {
		fmt.Fprintln(t.out, "  no reconcile")
	}
	for _, run := range runs {
		fmt.Fprintf(t.out, "  reconcile %s <- %v\n", run.Key, run.Causes)
		if run.Superseded {
			fmt.Fprintln(t.out, "    superseded: the next change ended its wait, with no error and no backoff")
		}
	}
	store := &shopv1.Store{}
	if err := errors.Join(runs.Err(), t.client.Get(ctx, corner, store)); err != nil {
		return err
	}
	if ready := meta.FindStatusCondition(store.Status.Conditions, "Ready"); ready != nil {
		fmt.Fprintf(t.out, "  Ready=%s (%s)\n", ready.Status, ready.Reason)
	}
	return nil
}
