// Package answer is what an operator's inspection serves, as JSON and as text. It has keys, versions and field
// paths, and never a value. An object is "namespace/name", or a name alone.
package answer

import "time"

// Path is where an operator's metrics server has the page, and below it "overview", "why" and "affects".
const Path = "/debug/kindred/"

// Refusal is the body of every answer other than 200.
type Refusal struct {
	Error string `json:"error"`
	// Standby is set by a replica that does not lead, and so has nothing to tell.
	Standby bool `json:"standby,omitempty"`
}

// Change is one event of an object, as one relation of a controller got it.
type Change struct {
	Time     time.Time `json:"time,omitzero"`
	Relation string    `json:"relation"`
	Kind     string    `json:"kind,omitempty"`
	Object   string    `json:"object,omitempty"`
	Type     string    `json:"type"`
	Version  string    `json:"version,omitempty"`
	// Fields has the first few paths that an update changed. Of an object that is cached as metadata, only those show.
	Fields []string `json:"fields,omitempty"`
	// Manager is the field manager that made the change, where the cache keeps managedFields.
	Manager string `json:"manager,omitempty"`
}

// Write is a request of a run.
type Write struct {
	// What reads like "update Store shop/corner (status)".
	What    string `json:"what"`
	Version string `json:"version,omitempty"`
	// Failure is the API server's reason, such as Conflict.
	Failure string `json:"failure,omitempty"`
}

// The outcomes of a run.
const (
	Succeeded  = "Succeeded"
	Waiting    = "Waiting"
	Stalled    = "Stalled"
	Failed     = "Failed"
	Superseded = "Superseded"
)

// Run is one that has ended. It lists its first few causes and writes, and counts the others.
type Run struct {
	Began      time.Time `json:"began"`
	Seconds    float64   `json:"seconds"`
	Causes     []Change  `json:"causes"`
	MoreCauses int       `json:"moreCauses,omitempty"`
	Writes     []Write   `json:"writes,omitempty"`
	MoreWrites int       `json:"moreWrites,omitempty"`
	Outcome    string    `json:"outcome"`
	Reason     string    `json:"reason,omitempty"`
	// Message is the text of the error that the run returned, less what the API server has said of a request.
	Message string `json:"message,omitempty"`
}

// Reason is why an event did not wake a primary.
type Reason string

// The reasons.
const (
	ByOn           Reason = "on="
	ByPredicate    Reason = "predicate"
	ByFilter       Reason = "Filter"
	OwnWrite       Reason = "own write"
	Seen           Reason = "already seen"
	OtherNamespace Reason = "another namespace"
	Unrelated      Reason = "not related"
	NotOurs        Reason = "not this replica's"
)

// Ignored is an event that did not wake a primary.
type Ignored struct {
	Change
	Because Reason `json:"because"`
}

// Why is the state and the recent past of one primary.
type Why struct {
	Now        time.Time `json:"now"`
	Controller string    `json:"controller"`
	Kind       string    `json:"kind"`
	Object     string    `json:"object"`
	// Note says why it does not run at all, if that is so.
	Note string `json:"note,omitempty"`
	// RunningSince is set while a run is in progress, and RunningFor has its first few causes.
	RunningSince time.Time `json:"runningSince,omitzero"`
	RunningFor   []Change  `json:"runningFor,omitempty"`
	// Next is queued, debounce, backoff, "own write" or timer, or empty where only a change leads to a run.
	Next   string    `json:"next,omitempty"`
	NextAt time.Time `json:"nextAt,omitzero"`
	// Runs and Ignored are newest first.
	Runs    []Run     `json:"runs"`
	Ignored []Ignored `json:"ignored"`
}

// Affects is what a change to one object would lead to.
type Affects struct {
	Now       time.Time  `json:"now"`
	Kind      string     `json:"kind"`
	Object    string     `json:"object"`
	Relations []Affected `json:"relations"`
}

// Affected is that for one relation which watches the object's kind.
type Affected struct {
	Controller string `json:"controller"`
	Relation   string `json:"relation"`
	// Cached is false for an object that does not exist, or lies outside the cache.
	Cached bool `json:"cached"`
	// Primaries has the first thousand of Count.
	Primaries []string `json:"primaries"`
	Count     int      `json:"count"`
	// Events has the object's latest, newest first.
	Events []Event `json:"events"`
}

// Event is what became of a change.
type Event struct {
	Change
	Woke int `json:"woke"`
	// Because has the reasons for those that it did not wake.
	Because []Reason `json:"because,omitempty"`
}

// Overview is all controllers at a glance. Its counts only grow, so that two with the same start give rates.
type Overview struct {
	Started     time.Time    `json:"started"`
	Now         time.Time    `json:"now"`
	Controllers []Controller `json:"controllers"`
}

// Controller is one in an overview.
type Controller struct {
	Name string `json:"name"`
	// Active is false until its watches have synced.
	Active   bool   `json:"active"`
	Runs     uint64 `json:"runs"`
	Failures uint64 `json:"failures"`
	// Relations starts with the primary itself.
	Relations []Relation `json:"relations"`
	Busiest   []Primary  `json:"busiest"`
	// Stuck has the first few of those whose last run has failed, stalled or is waiting, in that order, and then oldest first.
	Stuck      []Primary `json:"stuck"`
	StuckCount int       `json:"stuckCount"`
	// StuckAtLeast is set once there have been more than could be remembered.
	StuckAtLeast bool `json:"stuckAtLeast,omitempty"`
	// Running has the few oldest runs in progress.
	Running []Running `json:"running"`
}

// Running is a run in progress.
type Running struct {
	Object string    `json:"object"`
	Since  time.Time `json:"since"`
}

// Relation is one kind of one.
type Relation struct {
	Name   string `json:"name"`
	Marker string `json:"marker"`
	Kind   string `json:"kind,omitempty"`
	Group  string `json:"group,omitempty"`
	Events uint64 `json:"events"`
	Wakes  uint64 `json:"wakes"`
}

// Primary is one in an overview.
type Primary struct {
	Object string `json:"object"`
	// RunsPerMinute is an average that forgets with a time constant of one minute.
	RunsPerMinute float64 `json:"runsPerMinute"`
	// Since is when its runs began to end with this outcome.
	Since   time.Time `json:"since"`
	Outcome string    `json:"outcome"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
}
