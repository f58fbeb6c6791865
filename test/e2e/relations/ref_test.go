package relations

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	referrers "github.com/kindred-gen/kindred/test/e2e/relations/generated/referrer"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/twin"
)

type referrerProbe struct {
	probe[*referrers.Context, *v1.Referrer]
}

func (referrerProbe) KeysComputed(obj *v1.Referrer) (keys []client.ObjectKey) {
	for input := range strings.FieldsFuncSeq(obj.Spec.Inputs, func(r rune) bool { return r == ',' }) {
		key := client.ObjectKey{Name: input}
		if strings.Contains(input, "/") {
			key = keyOf(input)
		}
		keys = append(keys, key)
	}
	return keys
}

func (w *world) setupReferrer(opts ...referrers.Option) error {
	return referrers.Setup(w.mgr, referrerProbe{probe[*referrers.Context, *v1.Referrer]{w, func(ctx *referrers.Context, r reading) {
		one(r, "Labelled", ctx.Labelled)
		one(r, "Annotated", ctx.Annotated)
		one(r, "Conventional", ctx.Conventional)
		many(r, "Computed", ctx.Computed)
		many(r, "Mounted", ctx.Mounted)
		one(r, "Embedded", ctx.Embedded)
		one(r, "Config", ctx.Config)
		one(r, "Secret", ctx.Secret)
		many(r, "Parts", ctx.Parts)
		many(r, "ByRole", ctx.ByRole)
		many(r, "Script", ctx.Script)
		one(r, "Certificate", ctx.Certificate)
		many(r, "Environment", ctx.Environment)
		many(r, "Pod", ctx.Pod)
		one(r, "Parent", ctx.Parent)
		one(r, "Zone", ctx.Zone)
		one(r, "Global", ctx.Global)
		one(r, "Leased", ctx.Leased)
		one(r, "Remote", ctx.Remote)
		one(r, "Fenced", ctx.Fenced)
		one(r, "Source.ConfigMap", ctx.Source.ConfigMap)
		one(r, "Source.Secret", ctx.Source.Secret)
		one(r, "Source.Part", ctx.Source.Part)
		one(r, "ByAPIGroup.ConfigMap", ctx.ByAPIGroup.ConfigMap)
		one(r, "ByAPIGroup.Part", ctx.ByAPIGroup.Part)
		one(r, "ByAPIVersion.ConfigMap", ctx.ByAPIVersion.ConfigMap)
		one(r, "ByAPIVersion.Part", ctx.ByAPIVersion.Part)
	}}}, opts...)
}

type refSpec = v1.ReferrerSpec

func local(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }

func envFrom(name string) []corev1.EnvFromSource {
	return []corev1.EnvFromSource{{}, {ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: local(name)}}}
}

func env(name string) []corev1.EnvVar {
	selector := &corev1.ConfigMapKeySelector{LocalObjectReference: local(name), Key: "value"}
	return []corev1.EnvVar{{Name: "PLAIN"}, {Name: "TAKEN", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: selector}}}
}

func volume(source corev1.VolumeSource) []corev1.Volume {
	return []corev1.Volume{{Name: "scratch"}, {Name: "mounted", VolumeSource: source}}
}

// refForm is one way to name an object.
type refForm struct {
	name, handle string
	// single is set where the handle has Get.
	single bool
	target func(id string) client.Object
	// namespace starts the ids of the targets.
	namespace string
	naming    func(id, target string) client.Object
}

func inSpec(spec func(target string) refSpec) func(id, target string) client.Object {
	return func(id, target string) client.Object { return referrer(id, spec(target)) }
}

var refForms = []refForm{
	{"string", "Config", true, configMap, "", inSpec(func(n string) refSpec { return refSpec{Config: n} })},
	{"struct", "Secret", true, secret, "", inSpec(func(n string) refSpec { return refSpec{Secret: new(local(n))} })},
	{"pointer in an inline struct", "Embedded", true, configMap, "", inSpec(func(n string) refSpec { return refSpec{Inline: v1.Inline{Embedded: &n}} })},
	{"list of a named type", "Parts", false, part, "", inSpec(func(n string) refSpec { return refSpec{Parts: []v1.PartName{"", v1.PartName(n)}} })},
	{"map", "ByRole", false, configMap, "", inSpec(func(n string) refSpec {
		return refSpec{ByRole: map[string]corev1.LocalObjectReference{"reader": local(n), "writer": local(n)}}
	})},
	{"field below a list", "Script", false, configMap, "", inSpec(func(n string) refSpec { return refSpec{Stages: []v1.Stage{{}, {Script: new(local(n))}}} })},
	{"path on a field", "Environment", false, configMap, "", inSpec(func(n string) refSpec { return refSpec{Env: env(n)} })},
	{"merged marker", "Environment", false, configMap, "", inSpec(func(n string) refSpec { return refSpec{EnvFrom: envFrom(n)} })},
	{"first path on the type", "Mounted", false, configMap, "", inSpec(func(n string) refSpec {
		return refSpec{Volumes: volume(corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: local(n)}})}
	})},
	{"second path on the type", "Mounted", false, configMap, "", inSpec(func(n string) refSpec {
		sources := []corev1.VolumeProjection{{}, {ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: local(n)}}}
		return refSpec{Volumes: volume(corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}})}
	})},
	{"pod spec", "Pod", false, configMap, "", inSpec(func(n string) refSpec {
		return refSpec{Pod: &corev1.PodSpec{InitContainers: []corev1.Container{{EnvFrom: envFrom(n)}}}}
	})},
	{"label", "Labelled", true, configMap, "", func(id, n string) client.Object { return labelled(referrer(id, refSpec{}), "example.com/config="+n) }},
	{"annotation", "Annotated", true, configMap, "", func(id, n string) client.Object { return annotated(referrer(id, refSpec{}), "example.com/config="+n) }},
	{"field over its default", "Certificate", true, secret, "", inSpec(func(n string) refSpec { return refSpec{TLS: &v1.TLS{SecretName: n}} })},
	{"computed", "Computed", false, configMap, "", inSpec(func(n string) refSpec { return refSpec{Inputs: n} })},
	{"cluster-scoped target", "Zone", true, zone, "/", inSpec(func(n string) refSpec { return refSpec{Zone: n} })},
	{"literal namespace", "Global", true, configMap, "system/", inSpec(func(n string) refSpec { return refSpec{Global: n} })},
	{"namespace template", "Leased", true, configMap, "system/", inSpec(func(n string) refSpec { return refSpec{Leased: n, Tenant: "system"} })},
	{"empty namespace template", "Leased", true, configMap, "", inSpec(func(n string) refSpec { return refSpec{Leased: n} })},
	{"namespace field", "Remote", true, secret, "system/", inSpec(func(n string) refSpec {
		return refSpec{Remote: &corev1.SecretReference{Namespace: "system", Name: n}}
	})},
	{"own namespace spelled out", "Fenced", true, secret, "", inSpec(func(n string) refSpec {
		return refSpec{Fenced: &corev1.SecretReference{Namespace: "home", Name: n}}
	})},
	{"default kind", "Source.ConfigMap", true, configMap, "", inSpec(func(n string) refSpec { return refSpec{Source: &v1.Reference{Name: n}} })},
	{"default group", "Source.Part", true, part, "", inSpec(func(n string) refSpec { return refSpec{Source: &v1.Reference{Kind: "Part", Name: n}} })},
	{"apiGroup", "ByAPIGroup.Part", true, part, "", inSpec(func(n string) refSpec {
		return refSpec{ByAPIGroup: &corev1.TypedLocalObjectReference{APIGroup: &v1.GroupVersion.Group, Kind: "Part", Name: n}}
	})},
	{"another apiVersion", "ByAPIVersion.Part", true, part, "", inSpec(func(n string) refSpec {
		return refSpec{ByAPIVersion: &corev1.ObjectReference{APIVersion: v1.GroupVersion.Group + "/v7", Kind: "Part", Name: n}}
	})},
}

func TestRefForms(t *testing.T) {
	w := newWorld(t)
	w.start(w.setupReferrer())
	for _, form := range refForms {
		w.in(form.name, func() { form.test(w) })
	}
}

func (form refForm) test(w *world) {
	relation, _, _ := strings.Cut(form.handle, ".")
	a, b := form.namespace+"a", form.namespace+"b"
	sees := func(primary, keys, list, get string) {
		w.t.Helper()
		w.sees(primary, form.handle+".Keys", keys)
		w.sees(primary, form.handle+".List", list)
		if form.single {
			w.sees(primary, form.handle+".Get", get)
		}
	}

	w.create(form.naming("p", "a"), form.naming("q", "b"), referrer("unset", refSpec{}))
	w.woke("Primary", "p", "q", "unset")
	sees("p", a, "", notFound)
	sees("unset", "", "", "")

	w.create(form.target(a))
	w.woke(relation, "p")
	sees("p", a, a+"=1", a+"=1")

	if form.namespace != "/" {
		w.create(form.target("away/b"))
	}
	w.replace(form.naming("p", "b"))
	w.woke("Primary", "p")
	sees("p", b, "", notFound)

	w.set(form.target(a), "2")
	w.wokeNobody()

	w.create(form.target(b))
	w.set(form.target(b), "2")
	w.woke(relation, "p", "q")
	sees("p", b, b+"=2", b+"=2")

	w.remove(form.target(b))
	w.woke(relation, "p", "q")
	sees("q", b, "", notFound)
}

func TestRefDetails(t *testing.T) {
	w := newWorld(t)
	w.start(w.setupReferrer())

	w.in("several objects come sorted, once each, less the missing", func() {
		w.create(configMap("c"), configMap("a"))
		w.create(referrer("p", refSpec{Env: append(env("c"), env("b")[1:]...), EnvFrom: append(envFrom("c"), envFrom("a")...)}))
		w.settle()
		w.sees("p", "Environment.List", "a=1 c=1")
		w.sees("p", "Environment.Keys", "a b c")
	})

	w.in("a default stands in for an empty field, not for a nil parent", func() {
		w.create(referrer("empty", refSpec{TLS: &v1.TLS{}}), referrer("nil", refSpec{}), referrer("set", refSpec{TLS: &v1.TLS{SecretName: "other"}}))
		w.settle()
		w.create(secret("empty-tls"), secret("nil-tls"), secret("set-tls"))
		w.woke("Certificate", "empty")
		w.sees("empty", "Certificate.Get", "empty-tls=1")
		w.sees("nil", "Certificate.Get", "")
	})

	w.in("a default with no field is the name", func() {
		w.create(referrer("p", refSpec{}), referrer("q", refSpec{}), referrer("away/p", refSpec{}))
		w.settle()
		w.sees("p", "Conventional.Get", notFound)
		w.create(configMap("p-settings"))
		w.woke("Conventional", "p")
		w.sees("p", "Conventional.Get", "p-settings=1")
	})

	w.in("the primary's own kind", func() {
		w.create(referrer("root", refSpec{}), referrer("child", refSpec{Parent: "root"}), referrer("grandchild", refSpec{Parent: "child"}))
		w.settle()
		w.set(referrer("root", refSpec{}), "2")
		w.wokeEach("root by Primary", "child by Parent")
		w.sees("child", "Parent.Get", "root=2")
		w.remove(referrer("child", refSpec{}))
		w.woke("Parent", "grandchild")
		w.sees("grandchild", "Parent.Get", notFound)
	})

	w.in("a primary that names itself", func() {
		w.create(referrer("p", refSpec{Parent: "p", Tenant: "1"}))
		w.settle()
		w.sees("p", "Parent.Get", "p=1")
	})

	w.in("a deleted primary is forgotten", func() {
		w.create(referrer("p", refSpec{Config: "a", Inputs: "a"}))
		w.settle()
		w.remove(referrer("p", refSpec{}))
		w.settle()
		w.create(referrer("p", refSpec{}))
		w.woke("Primary", "p")
		w.create(configMap("a"))
		w.wokeNobody()
	})

	w.in("each kind of a list has its own handle", func() {
		w.create(referrer("p", refSpec{Source: &v1.Reference{Kind: "Secret", Name: "a"}}))
		w.settle()
		w.create(configMap("a"), part("a"))
		w.wokeNobody()
		w.create(secret("a"))
		w.woke("Source", "p")
		w.sees("p", "Source.Secret.Get", "a=1")
		w.sees("p", "Source.ConfigMap.Get", "")
		w.sees("p", "Source.Part.Get", "")
	})

	w.in("an unlisted kind or group is the handle's error", func() {
		w.create(referrer("kind", refSpec{Source: &v1.Reference{Kind: "Service", Name: "a"}}),
			referrer("group", refSpec{Source: &v1.Reference{Kind: "Part", Group: "other.example.com", Name: "a"}}))
		w.settle()
		w.create(configMap("a"), part("a"))
		w.wokeNobody()
		w.refused("kind", "Source.ConfigMap.Get", "", "Source", "Service", "ConfigMap, Secret, Part")
		w.refused("group", "Source.Part.Get", "", "Part.other.example.com")
	})

	w.in("crossNamespace=false relates nothing elsewhere", func() {
		w.create(secret("away/a"), configMap("away/a"), configMap("b"))
		w.create(referrer("p", refSpec{Fenced: &corev1.SecretReference{Namespace: "away", Name: "a"}, Inputs: "away/a,b"}))
		w.settle()
		w.refused("p", "Fenced.Get", "", "Fenced", "away/a", "crossNamespace")
		w.refused("p", "Fenced.Keys", "", "crossNamespace")
		w.refused("p", "Computed.List", "b=1", "away/a", "crossNamespace")
		w.set(secret("away/a"), "2")
		w.set(configMap("away/a"), "2")
		w.create(secret("a"))
		w.wokeNobody()
	})

	w.in("one object wakes primaries in several namespaces", func() {
		w.create(referrer("p", refSpec{Global: "a"}), referrer("away/p", refSpec{Global: "a"}))
		w.settle()
		w.create(configMap("system/a"))
		w.woke("Global", "p", "away/p")
	})
}

func TestImpossibleNameIsMissingHoweverItIsRead(t *testing.T) {
	w := newWorld(t)
	w.create(referrer("slash", refSpec{Secret: new(local("away/a")), Config: "away/a"}), referrer("dots", refSpec{Secret: new(local("..")), Config: ".."}),
		referrer("namespace", refSpec{Remote: &corev1.SecretReference{Namespace: "a/b", Name: "a"}}))
	w.start(w.setupLean(), w.setupTwin(twin.ConfigureRemote(twin.Off())))
	for _, primary := range []string{"slash", "dots"} {
		w.sees(primary, "twin.Config.Get", notFound)
		w.sees(primary, "Secret.Get", notFound)
		w.sees(primary, "Secret.List", "")
	}
	w.sees("namespace", "twin.Remote.Get", notFound)
}
