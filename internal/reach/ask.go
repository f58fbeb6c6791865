// Package reach puts questions to an operator's inspection: at a URL, or in the leader's Pod through a kubeconfig.
package reach

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/kindred-gen/kindred/internal/answer"
)

// Options says where the operator is.
type Options struct {
	// URL is that of the metrics server. With it, the fields from Kubeconfig on are unused.
	URL      string
	Insecure bool
	// Token is for the metrics server. The kubeconfig's own credentials are never sent there.
	Token string
	// Timeout is for each question, or zero.
	Timeout time.Duration

	Kubeconfig, Context, Namespace, Lease, Pod string
	Port                                       int
}

// Ask puts a question, such as "why", and returns the answer.
func Ask[T any](ctx context.Context, o Options, question string, query url.Values) (found T, err error) {
	op := &operator{Options: o}
	defer op.close()
	body, err := op.ask(ctx, question, query)
	if err != nil {
		return found, err
	}
	return found, json.Unmarshal(body, &found)
}

// operator keeps the way to one open between questions.
type operator struct {
	Options
	// mu is held for a whole question, and guards known.
	mu    sync.Mutex
	known *target
}

// ask starts over where the known way fails: the tunnel may have ended, the token expired or the leader changed.
func (op *operator) ask(ctx context.Context, question string, query url.Values) (body json.RawMessage, err error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, op.Timeout)
		defer cancel()
	}
	// try keeps a target that has answered, and closes any other.
	try := func(t *target) error {
		op.known = t
		body, err = t.ask(ctx, question, query)
		if refusal, ok := errors.AsType[*refusedError](err); err != nil && (!ok || refusal.body.Standby) {
			op.forget()
		}
		return err
	}
	if op.known != nil {
		if err := try(op.known); op.known != nil || ctx.Err() != nil {
			return body, err
		}
	}
	if op.URL != "" {
		err = tryURL(op.Options, try)
	} else {
		err = tryLeader(ctx, op.Options, try)
	}
	return body, err
}

func (op *operator) forget() {
	if t := op.known; t != nil {
		t.transport.CloseIdleConnections()
		t.closeTunnel()
	}
	op.known = nil
}

func (op *operator) close() {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.forget()
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func tryURL(o Options, try func(*target) error) error {
	base, err := url.Parse(o.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return fmt.Errorf("--url %q is not like https://localhost:8443", o.URL)
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/")+"/", answer.Path)
	switch err := try(&target{"the operator at " + base.Host, *base, o.Token, newTransport(o.Insecure), func() {}}); {
	case is[*tls.CertificateVerificationError](err):
		return fmt.Errorf("%w\nFor a certificate that the operator has signed itself, add --insecure-skip-tls-verify", err)
	case errors.Is(err, errUnauthorized):
		return fmt.Errorf("%w: give a valid one in KINDRED_TOKEN, such as that of kubectl create token", err)
	default:
		return err
	}
}
