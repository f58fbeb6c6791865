package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

//go:generate go tool kindred generate

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller:workers=4,status=manual,on=generation
// +kindred:backref:name=Holds,kind=Hold,path=.spec.release

// Release keeps Deployments on the images that a source lists.
type Release struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ReleaseSpec `json:"spec"`
	// +optional
	Status ReleaseStatus `json:"status,omitzero"`
}

// ReleaseSpec says what to roll out, and where.
type ReleaseSpec struct {
	// source maps container names to images.
	// +kindred:ref:kind=Snapshot;ConfigMap,metadataOnly=true
	Source SourceReference `json:"source"`

	// targets selects the Deployments to update.
	// +kindred:selects:kind=Deployment,on=generation,verbs=patch
	Targets metav1.LabelSelector `json:"targets"`
}

// SourceReference names a Snapshot or a ConfigMap in the Release's namespace.
type SourceReference struct {
	// kind is Snapshot when left out.
	// +kubebuilder:validation:Enum=Snapshot;ConfigMap
	// +optional
	Kind string `json:"kind,omitempty"`
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ReleaseStatus says how the rollout stands.
type ReleaseStatus struct {
	// conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The Ready condition and its reasons.
const (
	ConditionReady = "Ready"

	ReasonHeld          = "Held"
	ReasonMissingSource = "MissingSource"
	ReasonProgressing   = "Progressing"
	ReasonTimedOut      = "TimedOut"
	ReasonRolledOut     = "RolledOut"
)

// +kubebuilder:object:root=true

// Snapshot lists the images built from a commit. A pipeline writes it.
type Snapshot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec SnapshotSpec `json:"spec"`
}

// SnapshotSpec is the outcome of a build.
type SnapshotSpec struct {
	// images maps container names to images.
	Images map[string]string `json:"images"`
}

// +kubebuilder:object:root=true

// Hold pauses a Release for as long as it exists.
type Hold struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec HoldSpec `json:"spec"`
}

// HoldSpec says what to pause.
type HoldSpec struct {
	// release names a Release in the Hold's namespace.
	Release string `json:"release"`
}

// +kubebuilder:object:root=true

// ReleaseList is a list of Releases.
type ReleaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Release `json:"items"`
}

// +kubebuilder:object:root=true

// SnapshotList is a list of Snapshots.
type SnapshotList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Snapshot `json:"items"`
}

// +kubebuilder:object:root=true

// HoldList is a list of Holds.
type HoldList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Hold `json:"items"`
}
