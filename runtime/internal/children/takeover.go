package children

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// takeOverFields hands kindred's field manager what an apply would otherwise never remove: the defaults at these
// paths, and before a child's first apply what this operator wrote by other means.
func (c *child) takeOverFields(live client.Object, fresh bool, defaults []fieldpath.Path) (client.Object, error) {
	first := live.GetAnnotations()[marks.Applied] == ""
	if !first && defaults == nil {
		return live, nil
	}
	if len(live.GetManagedFields()) == 0 && !fresh && c.Source.Whole() {
		return nil, errStale // The cache strips them.
	}
	earlier := sets.New[string]()
	scratch := object.NewMetadata(c.Kind.GVK)
	scratch.ResourceVersion, scratch.ManagedFields = live.GetResourceVersion(), slices.Clone(live.GetManagedFields())
	for i, entry := range scratch.ManagedFields {
		updates := entry.Operation == metav1.ManagedFieldsOperationUpdate
		if !first || entry.Subresource != "" || entry.Manager == marks.FieldManager && !updates {
			continue
		}
		if entry.Manager == marks.FieldManager || entry.Manager == c.Controller.Manager || c.setOwner(entry) {
			earlier.Insert(entry.Manager)
			scratch.ManagedFields[i].Operation = metav1.ManagedFieldsOperationUpdate
		}
	}
	if defaults != nil {
		entry := metav1.ManagedFieldsEntry{
			Manager: "defaults", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: c.Kind.GVK.GroupVersion().String(), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
		}
		text, _ := fieldpath.NewSet(defaults...).ToJSON() // Neither can fail for names.
		_ = entry.FieldsV1.UnmarshalJSON(text)
		scratch.ManagedFields, earlier = append(scratch.ManagedFields, entry), earlier.Insert(entry.Manager)
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(scratch, earlier, marks.FieldManager)
	if patch == nil {
		return live, err
	}
	return c.prepareBy(live, client.RawPatch(types.JSONPatchType, patch))
}

// prepareBy sends a patch that demands the live version, and that an apply is to follow.
func (c *child) prepareBy(live client.Object, patch client.Patch) (client.Object, error) {
	written := c.empty()
	return written, c.Client.Patch(c.Context, written, view.LockedPatch{Patch: patch, Version: live.GetResourceVersion(), Interim: true})
}

// setOwner reports whether a manager has written the reference to the primary. That is this operator, whatever it was called then.
func (c *child) setOwner(entry metav1.ManagedFieldsEntry) bool {
	var fields fieldpath.Set
	if entry.FieldsV1 == nil {
		return false
	}
	text, err := entry.FieldsV1.MarshalJSON()
	return err == nil && fields.FromJSON(bytes.NewReader(text)) == nil &&
		fields.Has(fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(c.Primary.GetUID()))))
}
