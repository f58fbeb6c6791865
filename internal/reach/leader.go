package reach

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// cluster is one namespace of one. It speaks plain JSON, because a clientset would slow the start of every command.
type cluster struct {
	config    *rest.Config
	client    *rest.RESTClient
	namespace string
}

func connect(o Options) (c cluster, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.Context}
	overrides.Context.Namespace = o.Namespace
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	if c.config, err = loaded.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return c, errors.New("there is no kubeconfig: give one with --kubeconfig, or the operator's metrics server with --url")
	} else if err != nil {
		return c, err
	}
	if c.namespace, _, err = loaded.Namespace(); err != nil {
		return c, err
	}
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, corev1.SchemeGroupVersion)
	c.config.GroupVersion, c.config.NegotiatedSerializer = &corev1.SchemeGroupVersion, serializer.NewCodecFactory(statuses).WithoutConversion()
	c.client, err = rest.RESTClientFor(c.config)
	return c, err
}

func (c cluster) request(verb, api, resource string) *rest.Request {
	return c.client.Verb(verb).AbsPath(api).Namespace(c.namespace).Resource(resource)
}

func do[T any](ctx context.Context, request *rest.Request) (into T, err error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return into, err
	}
	body, _ := result.Raw() // Its error is the same.
	return into, json.Unmarshal(body, &into)
}

func (c cluster) pod(ctx context.Context, name string) (corev1.Pod, error) {
	return do[corev1.Pod](ctx, c.request(http.MethodGet, "api/v1", "pods").Name(name))
}

// leader goes by the holders of Leases, which controller-runtime names "<host name>_<uuid>".
func (c cluster) leader(ctx context.Context, only string) (leader corev1.Pod, err error) {
	leases, err := do[struct {
		Items []struct {
			Metadata struct{ Name string }
			Spec     struct{ HolderIdentity string }
		}
	}](ctx, c.request(http.MethodGet, "apis/coordination.k8s.io/v1", "leases"))
	if err != nil {
		return leader, fmt.Errorf("looking for the leader in namespace %s: %w", c.namespace, err)
	}
	var held []string
	for _, lease := range leases.Items {
		name, _, _ := strings.Cut(lease.Spec.HolderIdentity, "_")
		if name == "" || len(rest.IsValidPathSegmentName(name)) > 0 || only != "" && lease.Metadata.Name != only {
			continue
		}
		switch pod, err := c.pod(ctx, name); {
		case err == nil:
			leader, held = pod, append(held, fmt.Sprintf("--lease %s (Pod %s)", lease.Metadata.Name, name))
		case !apierrors.IsNotFound(err):
			return leader, err
		}
	}
	if len(held) > 1 {
		return leader, fmt.Errorf("several Pods in namespace %s are leaders; choose with %s", c.namespace, strings.Join(held, " or "))
	} else if len(held) == 0 {
		return leader, fmt.Errorf("no Pod in namespace %s holds %s: give the operator's namespace with -n, or without leader election its Pod with --pod",
			c.namespace, cmp.Or(only, "a Lease"))
	}
	return leader, nil
}

// metricsPort goes by the flag that kubebuilder gives an operator, and else by a port's name. It returns 0 for none.
func metricsPort(pod corev1.Pod) int {
	named := 0
	for _, container := range pod.Spec.Containers {
		words := strings.Fields(strings.ReplaceAll(strings.Join(slices.Concat(container.Command, container.Args), " "), "=", " "))
		if i := slices.Index(words, "--metrics-bind-address"); i >= 0 && i+1 < len(words) {
			_, text, _ := net.SplitHostPort(words[i+1])
			if port, err := strconv.Atoi(text); err == nil {
				return port
			}
		}
		for _, port := range container.Ports {
			if strings.Contains(port.Name, "metrics") || strings.Contains(port.Name, "prom") {
				named = int(port.ContainerPort)
			}
		}
	}
	return named
}

// forward returns a local address for the Pod's port, until stop is closed. The API server's proxy would drop the token.
func (c cluster) forward(ctx context.Context, pod string, port int, stop <-chan struct{}) (string, error) {
	address := c.request(http.MethodPost, "api/v1", "pods").Name(pod).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return "", err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(address, c.config)
	if err != nil {
		return "", err
	}
	dialer := portforward.NewFallbackDialerForStreaming(tunnel, spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, address),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })
	ready, failed := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreaming(dialer, []string{"127.0.0.1"}, []string{"0:" + strconv.Itoa(port)}, stop, ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
	case err := <-failed:
		return "", err
	case <-ctx.Done():
		return "", ctx.Err()
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(int(ports[0].Local))), nil
}

// tokenOf makes a short-lived token for the Pod's own account, which gives the Pod nothing that it lacks.
func (c cluster) tokenOf(ctx context.Context, pod corev1.Pod) (string, error) {
	account := cmp.Or(pod.Spec.ServiceAccountName, "default")
	made, err := do[struct{ Status struct{ Token string } }](ctx, c.request(http.MethodPost, "api/v1", "serviceaccounts").Name(account).SubResource("token").
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body([]byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest","spec":{"expirationSeconds":600}}`)))
	if err != nil {
		return "", fmt.Errorf("the operator wants a token, and making one for its account %s has failed: %w\nGive one in KINDRED_TOKEN", account, err)
	}
	return made.Status.Token, nil
}

// tryLeader finds out by trying whether the metrics server speaks TLS, and whether it wants a token.
func tryLeader(ctx context.Context, o Options, try func(*target) error) error {
	c, err := connect(o)
	if err != nil {
		return err
	}
	var pod corev1.Pod
	if o.Pod != "" {
		pod, err = c.pod(ctx, o.Pod)
	} else {
		pod, err = c.leader(ctx, o.Lease)
	}
	if err != nil {
		return err
	}
	port := cmp.Or(o.Port, metricsPort(pod))
	if port == 0 {
		return fmt.Errorf("nothing in Pod %s says where its metrics server listens: give --port", pod.Name)
	}
	name := fmt.Sprintf("port %d of Pod %s/%s", port, c.namespace, pod.Name)
	// A connection that fails ends its tunnel, so each try has its own.
	through := func(scheme, token string) error {
		open, closeTunnel := context.WithCancel(context.Background())
		host, err := c.forward(ctx, pod.Name, port, open.Done())
		if err != nil {
			closeTunnel()
			return fmt.Errorf("cannot reach %s: %w", name, err)
		}
		// The API server vouches for the other end of the tunnel, so its certificate need not.
		return try(&target{name, url.URL{Scheme: scheme, Host: host}, token, newTransport(true), closeTunnel})
	}
	scheme := "https"
	if err = through(scheme, o.Token); errors.Is(err, http.ErrSchemeMismatch) {
		scheme = "http"
		err = through(scheme, o.Token)
	}
	if !errors.Is(err, errUnauthorized) || o.Token != "" {
		return err
	}
	token, err := c.tokenOf(ctx, pod)
	if err != nil {
		return err
	}
	return through(scheme, token)
}
