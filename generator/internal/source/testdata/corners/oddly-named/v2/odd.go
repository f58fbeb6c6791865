package odd

type Odd map[string]int32
