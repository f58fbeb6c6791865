package children

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// storedChildren is the logic that wrote testdata/format1.yaml.
func storedChildren(ctx *parent.Context) error {
	sum, err := ctx.TLS.Digest()
	d := deployment("A")
	d.Spec.Template.Annotations = map[string]string{"digest": sum}
	return errors.Join(err, ctx.Deployment.Sync(d), ctx.Service.Sync(service(80)), ctx.StatefulSet.Sync(statefulSet("db")), ctx.Secret.Sync(secret("value")),
		errOf(ctx.Secret.Ensure(&corev1.Secret{ObjectMeta: named("ensured")})), ctx.ClusterRole.Sync(&rbacv1.ClusterRole{ObjectMeta: named("format-1")}))
}

// The objects keep their UIDs, which only a fake client allows. The file must never be written again.
func TestFormat1IsRecognised(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/format1.yaml")
	must(t, err)
	var objects []client.Object
	for document := range strings.SplitSeq(string(text), "---\n") {
		obj, _, err := serializer.NewCodecFactory(scheme).UniversalDeserializer().Decode([]byte(document), nil, nil)
		must(t, err)
		objects = append(objects, obj.(client.Object))
	}
	var deleted, managers []string
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
			return errors.New("created again")
		},
		Patch: func(_ context.Context, _ client.WithWatch, _ client.Object, _ client.Patch, opts ...client.PatchOption) error {
			managers = append(managers, (&client.PatchOptions{}).ApplyOptions(opts).FieldManager)
			return errors.New("applied again")
		},
		Delete: func(_ context.Context, _ client.WithWatch, obj client.Object, _ ...client.DeleteOption) error {
			deleted = append(deleted, obj.GetName())
			return nil
		},
	}).Build()
	ctx := parent.NewContext(t.Context(), c, objects[0].(*v1.Parent))

	must(t, storedChildren(ctx))
	must(t, errors.Join(ctx.Deployment.Sync(), ctx.Secret.Sync(), ctx.ClusterRole.Sync(), ctx.Replaced.Sync()))
	harness.Want(t, "pruned", strings.Join(deleted, " "), "web s format-1")

	harness.Want(t, "a change is applied", ctx.Service.Sync(service(81)) != nil, true)
	harness.Want(t, "the field manager", strings.Join(managers, " "), "kindred")
}
