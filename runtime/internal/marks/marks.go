// Package marks is stored format 1: the field manager, labels, annotations and digests that kindred leaves
// on children. They stay in users' clusters, so every later release has to recognise them.
package marks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// FieldManager is the same for every controller, so that renaming one leaves no field behind.
	FieldManager = "kindred"

	// Child is an annotation: "<controller>/<Relation>/<seal>".
	Child = "kindred.dev/child"
	// Applied is an annotation with the digest of what was applied. Only a child that has it is ever pruned.
	Applied = "kindred.dev/applied"
	// Owner is an annotation in place of an ownerReference: "<Kind>.<group>/<namespace>/<name>/<uid>".
	Owner = "kindred.dev/owner"
	// OwnerUID is a label beside Owner, by which the API server can find such children.
	OwnerUID = "kindred.dev/owner-uid"
	// Controller is a label on the children of a narrow relation, by which it watches them.
	Controller = "kindred.dev/controller"
)

// Digest is the first 128 bits of the text's HMAC-SHA256 under the primary's UID, in hex. The salt keeps equal
// content from showing across primaries.
func Digest(primary types.UID, text []byte) string {
	mac := hmac.New(sha256.New, []byte(primary))
	mac.Write(text)
	return hex.EncodeToString(mac.Sum(make([]byte, 0, sha256.Size))[:16])
}

// Seal ties a mark to one primary and to the child's own kind and name, so that a copy does not carry it.
func Seal(primary types.UID, kind schema.GroupKind, child client.ObjectKey) string {
	text := append(make([]byte, 0, 256), primary...)
	for _, part := range [...]string{kind.Group, kind.Kind, child.Namespace, child.Name} {
		text = append(append(text, '/'), part...)
	}
	sum := sha256.Sum256(text)
	return string(hex.AppendEncode(text[:0], sum[:8]))
}

// ChildMark is the value of [Child].
type ChildMark struct{ Controller, Relation, Seal string }

func (m ChildMark) String() string { return m.Controller + "/" + m.Relation + "/" + m.Seal }

// ChildOf returns the zero mark for an object with none.
func ChildOf(obj client.Object) (m ChildMark) {
	var rest string
	m.Controller, rest, _ = strings.Cut(obj.GetAnnotations()[Child], "/")
	m.Relation, m.Seal, _ = strings.Cut(rest, "/")
	return m
}

// OwnerMark is the value of [Owner].
type OwnerMark struct {
	Kind schema.GroupKind
	Key  client.ObjectKey
	UID  types.UID
}

func (m OwnerMark) String() string {
	return m.Kind.String() + "/" + m.Key.Namespace + "/" + m.Key.Name + "/" + string(m.UID)
}

// OwnerOf reports false for an object with no such mark, or with one that was made for another.
func OwnerOf(obj client.Object, kind schema.GroupKind) (m OwnerMark, ok bool) {
	text := obj.GetAnnotations()[Owner]
	if text == "" {
		return m, false
	}
	owner, rest, _ := strings.Cut(text, "/")
	m.Key.Namespace, rest, _ = strings.Cut(rest, "/")
	name, uid, complete := strings.Cut(rest, "/")
	if !complete || strings.Contains(uid, "/") {
		return OwnerMark{}, false
	}
	m.Kind, m.Key.Name, m.UID = schema.ParseGroupKind(owner), name, types.UID(uid)
	return m, ChildOf(obj).Seal == Seal(m.UID, kind, client.ObjectKeyFromObject(obj))
}
