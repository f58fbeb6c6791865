// Package reach puts questions to an operator's inspection: at a URL, or in the leader's Pod through a kubeconfig.
package reach

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/kindred-gen/kindred/internal/answer"
)

// Options says where the operator is.
type Options struct {
	// URL is that of the metrics server. With it, the fields from Kubeconfig on are unused.
	URL      string
	Insecure bool
	// Token is for the metrics server. The kubeconfig's own credentials are never sent there.
	Token string

	Kubeconfig, Context, Namespace, Lease, Pod string
	Port                                       int
}

// maxAnswerBytes is far above any answer of an operator's.
const maxAnswerBytes = 32 << 20

// target is a metrics server.
type target struct {
	// name is for messages.
	name     string
	base     url.URL
	insecure bool
	token    string
}

var errUnauthorized = errors.New("wants a token")

// Ask puts a question, such as "why", and returns the answer.
func Ask[T any](ctx context.Context, o Options, question string, query url.Values) (T, error) {
	if o.URL == "" {
		return askLeader[T](ctx, o, question, query)
	}
	base, err := url.Parse(o.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return *new(T), fmt.Errorf("--url %q is not like https://localhost:8443", o.URL)
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/")+"/", answer.Path)
	found, err := ask[T](ctx, target{"the operator at " + base.Host, *base, o.Insecure, o.Token}, question, query)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		err = fmt.Errorf("%w\nFor a certificate that the operator has signed itself, add --insecure-skip-tls-verify", err)
	} else if errors.Is(err, errUnauthorized) {
		err = fmt.Errorf("%w: give a valid one in KINDRED_TOKEN, such as that of kubectl create token", err)
	}
	return found, err
}

func ask[T any](ctx context.Context, t target, question string, query url.Values) (found T, err error) {
	address := t.base.JoinPath(answer.Path, question)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return found, err
	}
	if t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: t.insecure}}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return found, fmt.Errorf("cannot reach %s: %w", t.name, errors.Unwrap(err))
	}
	defer response.Body.Close()

	body := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes))
	var refusal answer.Refusal
	switch {
	case response.StatusCode == http.StatusOK:
		if err := body.Decode(&found); err != nil {
			return found, fmt.Errorf("%s has sent something other than an answer: %w", t.name, err)
		}
		return found, nil
	case body.Decode(&refusal) == nil && refusal.Error != "":
		return found, errors.New(answer.Printable(refusal.Error))
	case response.StatusCode == http.StatusUnauthorized:
		return found, fmt.Errorf("%s %w", t.name, errUnauthorized)
	case response.StatusCode == http.StatusForbidden:
		return found, fmt.Errorf("%s refuses the token, whose account may not get the non-resource URL %s*\n"+
			"For the operator's own account, add beside inspect.Register: // +kubebuilder:rbac:urls=%[2]s*,verbs=get", t.name, answer.Path)
	case response.StatusCode == http.StatusNotFound:
		return found, fmt.Errorf("%s does not serve %s: call inspect.Register(mgr) in its main", t.name, answer.Path)
	}
	return found, fmt.Errorf("%s answers %d %s", t.name, response.StatusCode, http.StatusText(response.StatusCode))
}
