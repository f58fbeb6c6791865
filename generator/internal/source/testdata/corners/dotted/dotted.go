package dotted

type Dotted struct {
	Name string `json:"name"`
}

type Pair[A, B any] struct {
	Left  A  `json:"left"`
	Right *B `json:"right"`
}
