package model

import "time"

// Value is one value in the primary.
type Value struct {
	Steps []Step
	// Converted is set where its type is not the one that the runtime takes, but has the same structure.
	Converted bool
}

// Interval is that of every=: Fixed, or else at Value.
type Interval struct {
	Fixed time.Duration
	Value Value
}

// Zero names the runtime's constant for what is stored of a field that has its zero value.
type Zero string

// A field with none of these is stored as Go encodes it.
const (
	Omitted  Zero = "Omitted"
	Kept     Zero = "Kept"
	KeptList Zero = "KeptList"
	KeptMap  Zero = "KeptMap"
)

// The parts of a [StatusField]'s path that stand for every item of a list, and for every value of a map.
const (
	EveryItem  = "[*]"
	EveryValue = "*"
)

// StatusField says what the CRD asks of a value in the status, where its Go type does not show it.
type StatusField struct {
	// Path has JSON names from the status down.
	Path []string
	Zero Zero
	// Keys identify the items of a listType=map list.
	Keys                    []string
	Set, Atomic, Conditions bool
}
