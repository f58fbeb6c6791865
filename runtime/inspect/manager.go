package inspect

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// managerOf returns the field manager behind an update, or "" where managedFields do not tell. The API server
// stamps a manager's entry when that changes a field, but only to the second.
func managerOf(before, after client.Object, changed []string) string {
	var earlier, restamped, latest []metav1.ManagedFieldsEntry
	if before != nil {
		earlier = before.GetManagedFields()
	}
	for _, entry := range after.GetManagedFields() {
		if !slices.ContainsFunc(earlier, func(old metav1.ManagedFieldsEntry) bool {
			return old.Manager == entry.Manager && old.Operation == entry.Operation && old.Subresource == entry.Subresource && old.Time.Equal(entry.Time)
		}) {
			restamped = append(restamped, entry)
		}
		if len(latest) == 0 || latest[0].Time.Before(entry.Time) {
			latest = append(latest[:0], entry)
		} else if latest[0].Time.Equal(entry.Time) {
			latest = append(latest, entry)
		}
	}
	// Whoever only removes a field leaves no trace, so one that is not stamped anew must own what has changed.
	if restamped == nil {
		restamped = slices.DeleteFunc(latest, func(entry metav1.ManagedFieldsEntry) bool {
			return !slices.ContainsFunc(changed, func(path string) bool { return owns(entry, path) })
		})
	}
	var names []string
	for _, entry := range restamped {
		if !slices.Contains(names, entry.Manager) {
			names = append(names, entry.Manager)
		}
	}
	return shorten(strings.Join(names, " or "))
}

// owns looks for the path's names in order, which is as much as can be had without the kind's schema.
func owns(entry metav1.ManagedFieldsEntry, path string) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	text, _ := entry.FieldsV1.MarshalJSON() // It returns what it holds.
	for path != "" {
		var name string
		if path[0] == '[' {
			name, path, _ = strings.Cut(path[1:], "]")
			if strings.Trim(name, "0123456789") == "" {
				// A list may be owned as a whole.
				return true
			}
		} else if end := strings.IndexAny(path[1:], ".["); end >= 0 {
			name, path = path[1:end+1], path[end+1:]
		} else {
			name, path = path[1:], ""
		}
		var found bool
		if _, text, found = bytes.Cut(text, []byte(`"f:`+name+`":`)); !found {
			return false
		}
	}
	return true
}
