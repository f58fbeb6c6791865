package lifecycle

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestAnEventIsSentAgainOnlyWhileItGetsNoAnswer(t *testing.T) {
	const lost, hangs = 0, 1
	for name, c := range map[string]struct {
		// The last answer repeats.
		answers                  []int
		fewest, most, complaints int32
	}{
		"stored":                 {[]int{http.StatusCreated}, 1, 1, 0},
		"refused":                {[]int{http.StatusInternalServerError}, 1, 1, 1},
		"its response is lost":   {[]int{lost, http.StatusConflict}, 2, 2, 0},
		"the server is down":     {[]int{lost}, 10, 12, 1},
		"the server never tells": {[]int{hangs}, 1, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var sent, complaints atomic.Int32
				events, err := eventsv1.NewForConfigAndClient(&rest.Config{Host: "http://model"}, &http.Client{Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
					if req.Context().Err() != nil {
						return nil, req.Context().Err()
					}
					switch code := c.answers[min(int(sent.Add(1)), len(c.answers))-1]; code {
					case hangs:
						<-req.Context().Done()
						return nil, req.Context().Err()
					case lost:
						return nil, errors.New("no route")
					default:
						return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader(""))}, nil
					}
				})})
				if err != nil {
					t.Fatal(err)
				}
				var workers sync.WaitGroup
				ctx, stop := context.WithCancel(t.Context())
				r := &Recorder{Client: events.RESTClient(), Controller: "c", Workers: 1}
				r.Start(ctx, funcr.New(func(_, _ string) { complaints.Add(1) }, funcr.Options{}), workers.Go)
				r.record(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p"}}, corev1.SchemeGroupVersion.WithKind("Pod"), "Normal", "Succeeded", "")
				<-time.After(time.Hour)
				stop()
				workers.Wait()
				if sent.Load() < c.fewest || sent.Load() > c.most || complaints.Load() != c.complaints {
					t.Errorf("%d requests and %d lines in the log, want %d to %d and %d", sent.Load(), complaints.Load(), c.fewest, c.most, c.complaints)
				}
			})
		})
	}
}
