package reach

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/internal/answer/page"
)

// Serve shows the operator's page on loopback until ctx ends, since a browser cannot send a token. It calls ready with the
// page's address, once the operator has answered. With port 0 the system chooses one.
func Serve(ctx context.Context, o Options, port int, ready func(address string)) error {
	op := &operator{Options: o}
	defer op.close()
	if _, err := op.ask(ctx, "overview", nil); err != nil && !is[*refusedError](err) {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	// The token is lent to whoever has the address, and not to every user of this machine.
	path := "/" + rand.Text() + "/"
	questions := map[string]page.Question{}
	for _, name := range []string{"overview", "why", "affects"} {
		questions[name] = op.relay(name)
	}
	server := &http.Server{Handler: onlyLoopbackNames(page.Handler(path, questions)), ReadHeaderTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	ready("http://" + listener.Addr().String() + path)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (op *operator) relay(question string) page.Question {
	return func(r *http.Request) (int, any) {
		body, err := op.ask(r.Context(), question, r.URL.Query())
		if refusal, ok := errors.AsType[*refusedError](err); ok {
			return refusal.code, refusal.body
		} else if err != nil {
			return http.StatusBadGateway, answer.Refusal{Error: err.Error()}
		}
		return http.StatusOK, body
	}
}

// onlyLoopbackNames keeps out a web site that has pointed its own name at 127.0.0.1.
func onlyLoopbackNames(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := (&url.URL{Host: r.Host}).Hostname(); name != "127.0.0.1" && name != "localhost" {
			http.Error(w, "kindred inspect answers only to 127.0.0.1 and localhost", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
