package lifecycle

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// zero matches the JSON of a value that nobody need have set.
var zero = regexp.MustCompile(`^(struct|"\w+":|null|false|0|""|"0s"|\[]|[{},])*$`)

// oracle holds what a trial has come to.
type oracle struct {
	testing.TB
	// base, mine and got are as a program with the Go type sees them; left, theirs and stored are as encoded.
	base, mine, got, left, theirs, stored leaves
	changed, theyChanged                  []string
}

func (tr *trial) judge(changed []string, final object) {
	o := oracle{
		TB: tr, base: tr.meant(tr.base), mine: tr.meant(tr.mine), got: tr.meant(final), changed: changed,
		left: leavesOf(tr.schema, tr.mine), theirs: leavesOf(tr.schema, tr.theirs), stored: leavesOf(tr.schema, final),
	}
	o.theyChanged = leavesOf(tr.schema, tr.base).changes(o.theirs)
	o.wantChangesLanded()
	o.wantNothingElseChanged()
}

// inStruct reports whether the path is in a struct that the run has changed, and of which the test holds.
func (o oracle) inStruct(path string, test func(at string) bool) bool {
	for i := 1; i < len(path); i++ {
		if at := path[:i+1]; path[i] == '.' && (o.base[at] == aStruct || o.mine[at] == aStruct) && related([]string{at}, o.changed) && test(at) {
			return true
		}
	}
	return false
}

func (o oracle) wantChangesLanded() {
	for _, path := range o.changed {
		switch {
		case o.got[path] == o.mine[path]:
		// The run has only swapped null and empty, or the order depends on their items too.
		case o.base[path] == o.mine[path], strings.HasSuffix(path, order) && len(o.theyChanged) > 0:
		// What they have put into a struct outlasts its removal, and Go shows zeros beside it.
		case (zero.MatchString(o.got[path]) || slices.Contains(o.theyChanged, path)) && o.inStruct(path, func(at string) bool { return o.mine[at] == "" && related([]string{at}, o.theyChanged) }):
		// The run has removed what was empty, and they have filled it.
		case o.base[path] == "{}" && o.mine[path] == "" && o.stored[path] == o.theirs[path]:
		// Both have made the struct, and the run has left this field of it unset.
		case o.base[path] == "" && zero.MatchString(o.mine[path]) && o.stored[path] == o.theirs[path]:
		default:
			o.Errorf("%s is %s, and the run left %s", path, o.got[path], o.mine[path])
		}
	}
}

func (o oracle) wantNothingElseChanged() {
	for _, path := range o.theirs.changes(o.stored) {
		switch {
		// A null where nothing was says nothing, and a struct that both have made is full of those.
		case slices.Contains(o.changed, path) && (o.base[path] != o.mine[path] || zero.MatchString(o.theirs[path]) || o.left[path] != "null"):
		case strings.HasSuffix(path, order) && related([]string{strings.TrimSuffix(path, order)}, o.changed):
		// Zeros are filled in where a struct is made or edited.
		case o.theirs[path] == "" && zero.MatchString(o.stored[path]):
		// The run has removed the struct or emptied it.
		case o.stored[path] == "" && o.inStruct(path, func(at string) bool {
			return o.stored[at] != aStruct && (o.mine[at] == "" || zero.MatchString(o.theirs[path]) || strings.Contains(path, unknown) || slices.Contains(o.theyChanged, path) && zero.MatchString(o.mine[path]))
		}):
		// They have removed a struct that the run changed.
		case o.got[path] == o.mine[path] && o.inStruct(path, func(at string) bool { return o.theirs[at] != aStruct }):
		// A list or map was null, or is now.
		case (o.theirs[path] == "null" || o.stored[path] == "null") && related([]string{path}, o.changed):
		default:
			o.Errorf("%s is %s, and was %s although the run did not change it", path, o.stored[path], o.theirs[path])
		}
	}
}
