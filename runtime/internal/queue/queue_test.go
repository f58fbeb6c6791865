package queue

import (
	"strings"
	"testing"
)

type named struct {
	Slot
	name string
}

func TestOrder(t *testing.T) {
	type add struct {
		names    string
		priority int
	}
	for name, c := range map[string]struct {
		adds       []add
		prioritize bool
		want       string
	}{
		"by priority, then by arrival":       {[]add{{"ab", 0}, {"cd", 1}, {"e", -1}}, true, "cdabe"},
		"a low item gets one turn in five":   {[]add{{"xy", -1}, {"abcdefghi", 0}}, true, "abcdxefghyi"},
		"a raised item comes once":           {[]add{{"abc", -1}, {"c", 0}}, true, "cab"},
		"first in, first out without either": {[]add{{"ab", -1}, {"c", 1}, {"b", 1}}, false, "abc"},
	} {
		t.Run(name, func(t *testing.T) {
			q, items := New[*named]("", c.prioritize), map[rune]*named{}
			defer q.ShutDown()
			for _, add := range c.adds {
				for _, letter := range add.names {
					if items[letter] == nil {
						items[letter] = &named{name: string(letter)}
					}
					items[letter].SetPriority(add.priority)
					q.Add(items[letter])
				}
			}
			var got strings.Builder
			for q.Len() > 0 {
				item, _ := q.Get()
				got.WriteString(item.name)
				q.Done(item)
			}
			if got.String() != c.want {
				t.Errorf("got %s, want %s", &got, c.want)
			}
		})
	}
}
