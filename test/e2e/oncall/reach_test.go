package oncall

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/internal/reach"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// kubelet forwards one port of any Pod to the rig's metrics server, and returns the name of its Node.
func (r *rig) kubelet(port string) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, err := httpstream.Handshake(req, w, []string{"portforward.k8s.io"}); err != nil {
			return
		}
		connection := spdy.NewResponseUpgrader().UpgradeResponse(w, req, func(stream httpstream.Stream, replied <-chan struct{}) error {
			go func() {
				defer stream.Close()
				<-replied
				if stream.Headers().Get(corev1.StreamType) != corev1.StreamTypeData || stream.Headers().Get(corev1.PortHeader) != port {
					return
				}
				if metrics, err := net.Dial("tcp", r.address); err == nil {
					defer metrics.Close()
					go io.Copy(metrics, stream) //nolint:errcheck // The caller sees any failure.
					_, _ = io.Copy(stream, metrics)
				}
			}()
			return nil
		})
		<-connection.CloseChan()
	}))
	r.T.Cleanup(server.Close)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.Namespace}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(server.Listener.Addr().(*net.TCPAddr).Port)
	r.Create(node)
	return node.Name
}

func (r *rig) leaderPod(name, node string, args ...string) {
	r.Create(
		&corev1.Pod{ObjectMeta: r.Named(name), Spec: corev1.PodSpec{
			NodeName: node, ServiceAccountName: "operator", Containers: []corev1.Container{{Name: "manager", Image: "operator", Args: args}},
		}},
		&coordinationv1.Lease{ObjectMeta: r.Named(name + "-lease"), Spec: coordinationv1.LeaseSpec{HolderIdentity: new(name + "_1234")}})
}

// onlyAccount serves HTTPS to one ServiceAccount. The tutorial's test has controller-runtime's own filter.
func onlyAccount(name string) harness.Tweak {
	guard := func(_ logr.Logger, next http.Handler) (http.Handler, error) { //nolint:unparam // It is a Filter.
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")}}
			switch {
			case admin.Create(req.Context(), review) != nil || !review.Status.Authenticated:
				w.WriteHeader(http.StatusUnauthorized)
			case !strings.HasSuffix(review.Status.User.Username, ":"+name):
				w.WriteHeader(http.StatusForbidden)
			default:
				next.ServeHTTP(w, req)
			}
		}), nil
	}
	return func(_ *rest.Config, o *manager.Options) {
		o.Metrics.SecureServing = true
		o.Metrics.FilterProvider = func(*rest.Config, *http.Client) (metricsserver.Filter, error) { return guard, nil }
	}
}

func (r *rig) reach(o reach.Options) error {
	ctx, cancel := context.WithTimeout(r.T.Context(), harness.Patience)
	defer cancel()
	why, err := reach.Ask[answer.Why](ctx, o, "why", url.Values{"controller": {"desk"}, "object": {r.Namespace + "/p"}})
	if err == nil {
		harness.Want(r.T, "runs", len(why.Runs), 1)
	}
	return err
}

func TestTheLeaderIsReachedThroughTheKubeconfig(t *testing.T) {
	t.Parallel()
	kubeconfig, err := plane.Kubeconfig(plane.Config)
	must(t, err)
	for name, tweaks := range map[string][]harness.Tweak{"plain": nil, "secure": {onlyAccount("operator")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, nil, tweaks...).start()
			o := reach.Options{Kubeconfig: kubeconfig, Namespace: r.Namespace}
			wantError(t, r.reach(o), "no Pod in namespace "+r.Namespace+" holds a Lease", "-n", "--pod")

			node := r.kubelet("8443")
			r.Create(&corev1.ServiceAccount{ObjectMeta: r.Named("operator")})
			r.leaderPod("ours", node, "--metrics-bind-address=:8443")
			must(t, r.reach(o))

			r.leaderPod("theirs", "gone")
			wantError(t, r.reach(o), "--lease ours-lease (Pod ours) or --lease theirs-lease")
			o.Lease = "ours-lease"
			must(t, r.reach(o))
			o.Pod = "theirs"
			wantError(t, r.reach(o), "give --port")
			o.Port = 8443
			wantError(t, r.reach(o), "cannot reach port 8443 of Pod "+r.Namespace+"/theirs")
		})
	}
}

func TestRefusalsAtAURL(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil, onlyAccount("nobody")).start()
	o := reach.Options{URL: "https://" + r.address}
	wantError(t, r.reach(o), "--insecure-skip-tls-verify")
	o.Insecure = true
	wantError(t, r.reach(o), "wants a token", "KINDRED_TOKEN")
	account, err := plane.ServiceAccount(t.Context())
	must(t, err)
	o.Token = account.BearerToken
	wantError(t, r.reach(o), "refuses the token", "/debug/kindred/*")

	other := httptest.NewServer(http.NotFoundHandler())
	wantError(t, r.reach(reach.Options{URL: other.URL}), "call inspect.Register(mgr)")
	other.Close()
	wantError(t, r.reach(reach.Options{URL: other.URL}), "cannot reach the operator at "+other.Listener.Addr().String(), "connection refused")
	wantError(t, r.reach(reach.Options{URL: "localhost:8443"}), "is not like https://")
}

func TestAStandbySaysThatItIsOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil, func(_ *rest.Config, o *manager.Options) {
		for namespace := range o.Cache.DefaultNamespaces {
			o.LeaderElection, o.LeaderElectionID, o.LeaderElectionNamespace, o.RetryPeriod = true, "lease", namespace, new(100*time.Millisecond)
		}
	})
	lease := &coordinationv1.Lease{ObjectMeta: r.Named("lease"), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("another"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	r.Create(lease)
	r.launch()
	wantError(t, r.reach(reach.Options{URL: "http://" + r.address + answer.Path}), "this replica is a standby")
	r.Delete(lease)
	harness.Want(t, "runs once it leads", len(r.why().Runs), 1)
}

// serve returns the address of the page on loopback.
func (r *rig) serve(o reach.Options) string {
	address, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- reach.Serve(r.T.Context(), o, 0, func(a string) { address <- a }) }()
	r.T.Cleanup(func() { must(r.T, <-ended) })
	return harness.Receive(r.T, "the address", address)
}

// fetch returns the status and the body. With no host it sends that of the address.
func fetch(t *testing.T, method, address, host string) error {
	request, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	must(t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return fmt.Errorf("%s: %s", response.Status, body)
}

func TestThePageOnLoopbackFollowsTheLeader(t *testing.T) {
	t.Parallel()
	kubeconfig, err := plane.Kubeconfig(plane.Config)
	must(t, err)
	var connections, requests atomic.Int64
	var expired atomic.Bool
	// It counts, and can answer once as controller-runtime's filter does for a token that has expired.
	expiring := func(_ *rest.Config, o *manager.Options) {
		provide := o.Metrics.FilterProvider
		o.Metrics.TLSOpts = append(o.Metrics.TLSOpts, func(c *tls.Config) {
			c.VerifyConnection = func(tls.ConnectionState) error { connections.Add(1); return nil }
		})
		o.Metrics.FilterProvider = func(config *rest.Config, c *http.Client) (metricsserver.Filter, error) {
			guard, err := provide(config, c)
			return func(log logr.Logger, next http.Handler) (http.Handler, error) {
				return guard(log, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
					if requests.Add(1); expired.Swap(false) {
						w.WriteHeader(http.StatusInternalServerError)
						return
					}
					next.ServeHTTP(w, req)
				}))
			}, err
		}
	}
	r := newRig(t, nil, onlyAccount("operator"), expiring).start()
	o := reach.Options{Kubeconfig: kubeconfig, Namespace: r.Namespace}
	wantError(t, reach.Serve(t.Context(), o, 0, func(string) { t.Error("it serves with no operator") }), "holds a Lease")
	r.Create(&corev1.ServiceAccount{ObjectMeta: r.Named("operator")})
	r.leaderPod("first", r.kubelet("8443"), "--metrics-bind-address=:8443")
	address := r.serve(o)
	why := address + "why?controller=desk&object=" + r.Namespace + "/p"

	connections.Store(0)
	requests.Store(0)
	wantError(t, fetch(t, "GET", address, ""), "200 OK", "<title>kindred</title>")
	wantError(t, fetch(t, "GET", why, "localhost:1234"), "200 OK", `"outcome":"Succeeded"`)
	wantError(t, fetch(t, "GET", address+"why?controller=dsek", ""), "404 Not Found", "there is no controller")
	wantError(t, fetch(t, "GET", why, "localhost.example.com"), "403 Forbidden", "only to 127.0.0.1 and localhost")
	wantError(t, fetch(t, "POST", why, ""), "405 Method Not Allowed")
	wantError(t, fetch(t, "GET", address+"metrics", ""), "404 Not Found")
	wantError(t, fetch(t, "GET", address+"../overview", ""), "404 Not Found")
	harness.Want(t, "new connections and requests to the operator", fmt.Sprint(connections.Load(), requests.Load()), "0 2")

	expired.Store(true)
	wantError(t, fetch(t, "GET", why, ""), "200 OK")

	expired.Store(true)
	r.Delete(&coordinationv1.Lease{ObjectMeta: r.Named("first-lease")})
	wantError(t, fetch(t, "GET", why, ""), "502 Bad Gateway", "holds a Lease")
	next := newRig(t, nil).start()
	r.leaderPod("second", next.kubelet("8080"), "--metrics-bind-address=:8080")
	wantError(t, fetch(t, "GET", address+"overview", ""), "200 OK", next.Namespace+"/p")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it has been followed") }))
	defer elsewhere.Close()
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer redirecting.Close()
	_, err := reach.Ask[answer.Why](t.Context(), reach.Options{URL: redirecting.URL, Token: "token"}, "why", nil)
	wantError(t, err, "answers 302 Found")
}
