package resolve

import (
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/paths"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// pick moves from a list to its items whose field has the segment's value. A second pick narrows the first.
func (at cursor) pick(segment paths.Segment) (cursor, *markers.Error) {
	item := at
	if at.t.Underlying().Form == source.List {
		item, _ = at.each()
		item = item.deref()
	} else if len(at.path) == 0 || !at.path[len(at.path)-1].Picks() {
		return at, fault("only a list has items to pick", "%s does not exist: %s has type %s", at.along(segment).path, at.describe(), at.t)
	}
	if item.t.Underlying().Form != source.Struct && item.t.Underlying().Form != source.Invalid {
		return at, fault("write "+at.along(paths.Every).path.String()+" for every item", "the items of %s have type %s, and no fields to be picked by", at.path, item.t)
	}
	key, err := item.segment(paths.Segment{Name: segment.Name})
	if err != nil {
		return at, err
	}
	key = key.deref()
	match := &model.Match{Steps: key.steps[len(item.steps):]}
	if match.Constant, err = key.constant(segment.Value); err != nil {
		return at, err
	}
	item = item.step(model.Step{Op: model.Where, Match: match}, item.t)
	item.path = at.along(segment).path
	return item, key.checkVisible()
}

// constant spells text as a Go constant that the value can be compared with.
func (at cursor) constant(text string) (string, *markers.Error) {
	var constant string
	var err error
	switch t := at.t.Underlying(); {
	case t.Form == source.Invalid:
		return "", at.unreadable(t)
	case t.Form == source.String:
		return strconv.Quote(text), nil
	case t.Name == "bool":
		var value bool
		value, err = strconv.ParseBool(text)
		constant = strconv.FormatBool(value)
	case t.Form == source.Integer:
		constant, err = integer(text, t.Name)
	default:
		return "", fault("pick by a string, an integer or a bool", "%s has type %s, which cannot pick an item", at.path, at.t)
	}
	if err != nil {
		return "", fault("write a value of that type", "%s has type %s, so it is never %s", at.path, at.t, text)
	}
	return constant, nil
}

// integer checks that text fits the predeclared type, and spells it in decimal.
func integer(text, typeName string) (string, error) {
	typeName = strings.NewReplacer("byte", "uint8", "rune", "int32").Replace(typeName)
	bits, _ := strconv.Atoi(strings.TrimLeft(typeName, "uint")) // 0 stands for the size of int
	if strings.HasPrefix(typeName, "u") {
		value, err := strconv.ParseUint(text, 10, bits)
		return strconv.FormatUint(value, 10), err
	}
	value, err := strconv.ParseInt(text, 10, bits)
	return strconv.FormatInt(value, 10), err
}
