package content

import (
	"encoding/json"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func pod(containers ...corev1.Container) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: containers}}
}

func cpu(text string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(text)}}
}

func untyped(spec map[string]any) client.Object {
	return &unstructured.Unstructured{Object: map[string]any{"kind": "K", "status": 1, "spec": spec}}
}

// Digests of these texts are stored in clusters.
func TestWhatIsSet(t *testing.T) {
	for want, obj := range map[string]client.Object{
		`{}`: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "n"}, Status: corev1.PodStatus{Phase: "p"}, Spec: corev1.PodSpec{NodeSelector: map[string]string{}}},
		`{"spec":{"priority":0,"volumes":[{"emptyDir":{},"name":"v"}]}}`: &corev1.Pod{Spec: corev1.PodSpec{
			Priority: new(int32), Volumes: []corev1.Volume{{Name: "v", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		}},
		`{"spec":{"containers":[{"args":["","\u003c\"é"],"resources":{"limits":{"cpu":"1"}}}]}}`: pod(corev1.Container{Args: []string{"", `<"é`}, Resources: cpu("1000m")}),
		`{"spec":{"ports":[{"port":1},{"targetPort":"web"}]}}`:                                   &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 1}, {TargetPort: intstr.FromString("web")}}}},
		`{"data":{"a":"","b":"Yg=="}}`:                                                           &corev1.Secret{Data: map[string][]byte{"b": []byte("b"), "a": nil}},
		`{"spec":{"empty":{},"half":0.5,"off":false,"zero":0}}`:                                  untyped(map[string]any{"zero": 0, "off": false, "null": nil, "half": 0.5, "empty": map[string]any{}}),
		`{"count":0,"selector":{}}`:                                                              &custom{},
		`{"spec":{"a":"b"}}`:                                                                     &selfEncoding{corev1.ConfigMap{Data: map[string]string{"a": "b"}}},
	} {
		if got, err := Append(nil, obj); string(got) != want || err != nil {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

// selfEncoding has its fields under other names than its tags would give.
type selfEncoding struct{ corev1.ConfigMap }

func (s *selfEncoding) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]any{"metadata": s.ObjectMeta, "spec": s.Data})
}

// custom is a kind of a CRD.
type custom struct {
	corev1.ConfigMap
	Count    int                  `json:"count"`
	Selector metav1.LabelSelector `json:"selector"`
	Optional corev1.HTTPHeader    `json:"optional,omitempty"`
	Absent   *int                 `json:"absent"`
}

func TestDepartures(t *testing.T) {
	main, sidecar := corev1.Container{Name: "main", Image: "a"}, corev1.Container{Name: "sidecar"}
	dns := func(protocols ...corev1.Protocol) client.Object {
		s := &corev1.Service{}
		for _, protocol := range protocols {
			s.Spec.Ports = append(s.Spec.Ports, corev1.ServicePort{Port: 53, Protocol: protocol})
		}
		return s
	}
	for name, c := range map[string]struct {
		desired, live client.Object
		paths         string
	}{
		"a default":             {pod(main), pod(corev1.Container{Name: "main", Image: "a", WorkingDir: "/"}), "[]"},
		"another's keyed item":  {pod(main), pod(sidecar, main), "[]"},
		"an equal quantity":     {pod(corev1.Container{Resources: cpu("1000m")}), pod(corev1.Container{Resources: cpu("1")}), "[]"},
		"items of one key":      {dns("TCP", "UDP"), dns("UDP", "TCP"), "[]"},
		"numbers of two types":  {untyped(map[string]any{"n": 1}), untyped(map[string]any{"n": int64(1), "more": true}), "[]"},
		"an edit":               {pod(main), pod(corev1.Container{Name: "main", Image: "b"}), "[spec.containers.image]"},
		"a missing item":        {pod(main), pod(sidecar), "[spec.containers]"},
		"one of two of one key": {dns("TCP", "UDP"), dns("TCP"), "[spec.ports.protocol]"},
		"a longer plain list":   {pod(corev1.Container{Args: []string{"a"}}), pod(corev1.Container{Args: []string{"a", "b"}}), "[spec.containers.args]"},
		"a missing field":       {untyped(map[string]any{"n": 0}), untyped(nil), "[spec.n]"},
	} {
		if got := Compare(c.desired, c.live); fmt.Sprint(got.Paths) != c.paths || (got.Sum == 0) != (c.paths == "[]") {
			t.Errorf("%s: got %v, want %s", name, got, c.paths)
		}
	}
}

func TestChangedPaths(t *testing.T) {
	stamped := pod(corev1.Container{Name: "a", Image: "new", Resources: cpu("1")})
	stamped.ResourceVersion, stamped.Generation, stamped.Annotations, stamped.Status.Phase = "2", 2, map[string]string{"example.com/at": "now"}, "Running"
	large := &corev1.Secret{Data: map[string][]byte{}}
	for i := range 100 {
		large.Data[fmt.Sprint("k", i)] = nil
	}
	for want, states := range map[string][2]client.Object{
		"[.metadata.annotations[example.com/at] .spec.containers[0].image .status.phase]": {pod(corev1.Container{Name: "a", Resources: cpu("1000m")}), stamped},
		"[.spec.containers]": {pod(), pod(corev1.Container{})},
		"[.spec.added.inner .spec.n .spec[odd.key] .spec.gone]": {
			untyped(map[string]any{"n": 1, "gone": "x", "same": int64(1)}), untyped(map[string]any{"n": "1", "odd.key": true, "same": 1.0, "added": map[string]any{"inner": 1}}),
		},
		"[.data[k0] .data[k1] .data[k10] .data[k11] .data[k12] .data[k13] .data[k14] .data[k15]]": {&corev1.Secret{}, large},
	} {
		if got := fmt.Sprint(Changed(states[0], states[1])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
