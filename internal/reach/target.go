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

	"github.com/kindred-gen/kindred/internal/answer"
)

// maxAnswerBytes is far above any answer of an operator's.
const maxAnswerBytes = 32 << 20

// target is a metrics server.
type target struct {
	// name is for messages.
	name        string
	base        url.URL
	token       string
	transport   *http.Transport
	closeTunnel func()
}

func newTransport(insecure bool) *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure}}
}

var errUnauthorized = errors.New("wants a token")

// refusedError is the inspection's own no.
type refusedError struct {
	code int
	body answer.Refusal
}

func (r *refusedError) Error() string { return answer.Printable(r.body.Error) }

func (t *target) ask(ctx context.Context, question string, query url.Values) (json.RawMessage, error) {
	address := t.base.JoinPath(answer.Path, question)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if t.token != "" {
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	// A Pod must not be able to send us, and the token, anywhere else.
	client := http.Client{Transport: t.transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", t.name, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", t.name, err)
	}

	refusal := &refusedError{code: response.StatusCode}
	switch code := response.StatusCode; {
	case code == http.StatusOK && json.Valid(body):
		return body, nil
	case code == http.StatusOK:
		return nil, fmt.Errorf("%s has sent something other than an answer", t.name)
	case json.Unmarshal(body, &refusal.body) == nil && refusal.body.Error != "":
		return nil, refusal
	case code == http.StatusUnauthorized:
		return nil, fmt.Errorf("%s %w", t.name, errUnauthorized)
	case code == http.StatusForbidden:
		return nil, fmt.Errorf("%s refuses the token, whose account may not get the non-resource URL %s*\n"+
			"For the operator's own account, add to its main.go, outside any func: // +kubebuilder:rbac:urls=%[2]s*,verbs=get", t.name, answer.Path)
	case code == http.StatusInternalServerError && t.token != "":
		// controller-runtime's filter answers so for both.
		return nil, fmt.Errorf("%s answers 500: the token is invalid or has expired, or the operator may not review tokens; see its log", t.name)
	case code == http.StatusNotFound:
		return nil, fmt.Errorf("%s does not serve %s: call inspect.Register(mgr) in its main", t.name, answer.Path)
	default:
		return nil, fmt.Errorf("%s answers %d %s", t.name, code, http.StatusText(code))
	}
}
