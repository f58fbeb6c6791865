package view

import (
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tuning is an option for every request of the manager's client.
type tuning struct {
	// unobserved opts out of upstream's read-your-writes consistency, which starts an informer for each
	// type that it meets.
	unobserved bool
	// dryRun points into the options as they were finally applied. A dry-run client adds its own after ours.
	dryRun *[]string
}

func (t *tuning) wasDryRun() bool { return t.dryRun != nil && len(*t.dryRun) > 0 }

// tune sets the opt-out by name, since controller-runtime v0.24 has neither it nor the feature.
func tune[O any](t *tuning, options *O, dryRun *[]string) {
	if t.dryRun = dryRun; !t.unobserved {
		return
	}
	if field := reflect.ValueOf(options).Elem().FieldByName("DisableReadYourWritesConsistency"); field.IsValid() {
		field.SetBool(true)
	}
}

func (t *tuning) ApplyToGet(o *client.GetOptions)       { tune(t, o, nil) }
func (t *tuning) ApplyToList(o *client.ListOptions)     { tune(t, o, nil) }
func (t *tuning) ApplyToCreate(o *client.CreateOptions) { tune(t, o, &o.DryRun) }
func (t *tuning) ApplyToUpdate(o *client.UpdateOptions) { tune(t, o, &o.DryRun) }
func (t *tuning) ApplyToPatch(o *client.PatchOptions)   { tune(t, o, &o.DryRun) }
func (t *tuning) ApplyToApply(o *client.ApplyOptions)   { tune(t, o, &o.DryRun) }
func (t *tuning) ApplyToDelete(o *client.DeleteOptions) { tune(t, o, &o.DryRun) }

func (t *tuning) ApplyToDeleteAllOf(o *client.DeleteAllOfOptions) { t.ApplyToDelete(&o.DeleteOptions) }

func (t *tuning) ApplyToSubResourceCreate(o *client.SubResourceCreateOptions) {
	t.ApplyToCreate(&o.CreateOptions)
}

func (t *tuning) ApplyToSubResourceUpdate(o *client.SubResourceUpdateOptions) {
	t.ApplyToUpdate(&o.UpdateOptions)
}

func (t *tuning) ApplyToSubResourcePatch(o *client.SubResourcePatchOptions) {
	t.ApplyToPatch(&o.PatchOptions)
}

func (t *tuning) ApplyToSubResourceApply(o *client.SubResourceApplyOptions) {
	t.ApplyToApply(&o.ApplyOptions)
}
