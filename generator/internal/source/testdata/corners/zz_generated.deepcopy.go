package corners

type rune []Text

func (*Outer) Hidden() {}
