// Package corners declares what Go allows and Kubernetes' own types seldom do.
package corners

import (
	. "github.com/kindred-gen/kindred/generator/internal/source/testdata/corners/dotted"
	"github.com/kindred-gen/kindred/generator/internal/source/testdata/corners/oddly-named/v2"
)

type (
	Text           string
	Alias          = Text
	Redefined      Alias
	Handle         *struct{ Name (string) }
	Slot[T any]    struct{ Value []T }
	Twin[T any]    = Pair[T, T]
	Tree[T any]    struct{ Children map[Text]Tree[T] }
	FromAnInstance Slot[Pair[Alias, [2]Dotted]]
)

type Uses struct {
	Twins   Twin[*Text]
	Tree    Tree[odd.Odd]
	A, B    **byte
	Letter  rune
	Any     any
	Call    func()
	Channel chan int
	Ratio   float64
}

type Inner struct{ Shadowed, Hidden, Clash, Free string }

type Other struct {
	Clash string `json:"otherClash"`
}

type Outer struct {
	Inner  `json:",inline"`
	*Other `json:",inline"`
	Dotted `json:"dotted"`
	Slot[int]
	Text
	Shadowed int
	Skipped  string `json:"-"`
	Dash     string `json:"-,"`
	Unnamed  string `json:",omitempty"`
	private  string
}

type Left struct {
	Tie, Tagged string
}

type Right struct {
	Tie  string
	Wins string `json:"Tagged"`
}

type Ties struct {
	Left
	Right
}

type (
	ViaLeft  struct{ Dotted }
	ViaRight struct {
		Dotted
		More string
	}
	Diamond struct {
		ViaLeft
		ViaRight
	}
)
