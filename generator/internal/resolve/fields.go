package resolve

import (
	"errors"
	"slices"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// move is one move down a type: into a field, around a recursive type, or else into what a
// pointer, list or map holds.
type move struct {
	field *source.Field
	loops [][]move
}

// trail leads to a marked field, or back to a type that the search is already inside.
type trail struct {
	moves  []move
	marker *source.Marker
	backTo *source.Type
}

// search finds the marked fields below one primary.
type search struct {
	*resolver
	inside []*source.Type
	found  int
	err    *markers.Error
}

// site is a marker and the value that its paths start at.
type site struct {
	*source.Marker
	at cursor
}

func (c *controller) markedFields() []site {
	root := c.start(object{Kind: c.primary})
	s := &search{resolver: c.resolver, err: c.mark(root.t)}
	trails := s.below(root.t, nil)
	if c.report(c.marker, "", s.err) {
		c.incomplete = true
		return nil
	}
	var sites []site
	for _, trail := range trails {
		at, err := root.travel(trail.moves)
		if err == errShadowed {
			continue
		}
		if c.used[trail.marker] = true; !c.report(trail.marker, "", err) {
			sites = append(sites, site{trail.marker, at})
		}
	}
	return sites
}

func isSerialised(f *source.Field) bool { return f.JSON != "" || f.Inline }

// mark fills in c.marked for every type below root, visiting each once however often it is used.
func (c *controller) mark(root *source.Type) *markers.Error {
	users := map[*source.Type][]*source.Type{}
	var holders []*source.Type
	for queue := []*source.Type{root}; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if marked, known := c.marked[t]; known {
			if marked {
				holders = append(holders, users[t]...)
			}
			continue
		}
		c.marked[t] = false
		var parts []*source.Type
		switch {
		case errors.Is(t.Err, source.ErrExpands):
			return fault("look for a generic type that holds itself with other type arguments", "%v", t.Err)
		case t.Form == source.Invalid:
			c.loader.Warnings.Add(c.marker.Place, "if it has any, make the type one that go build finds, and generate again",
				"warning: a type below %s was not searched for markers: %v", c.primary.Name, t.Err)
		case t.Form == source.Named && !source.IsKubernetes(t.Package):
			// A type that a root lacks hides nothing: each marker there is accounted for.
			if err := t.Definition().Err; err == nil || errors.Is(err, source.ErrExpands) || !c.loader.IsRoot(t.Package) {
				parts = append(parts, t.Definition())
			}
			if !slices.ContainsFunc(t.Markers(), isController) {
				c.passed = append(c.passed, t.Markers()...)
			}
		case t.Elem != nil:
			parts = append(parts, t.Elem)
		}
		for _, field := range t.Fields() {
			if !isSerialised(field) {
				c.passed = append(c.passed, field.Markers...)
			} else if parts = append(parts, field.Type()); len(field.Markers) > 0 {
				holders = append(holders, t)
			}
		}
		for _, part := range parts {
			users[part], queue = append(users[part], t), append(queue, part)
		}
	}
	for ; len(holders) > 0; holders = holders[1:] {
		if t := holders[0]; !c.marked[t] {
			c.marked[t], holders = true, append(holders, users[t]...)
		}
	}
	return nil
}

func (s *search) below(t *source.Type, moves []move) []trail {
	const hint = "put the marker beside +kindred:controller with path="
	switch {
	case !s.marked[t] || s.err != nil:
		return nil
	case len(moves) >= markers.MaxDepth:
		s.err = fault("move the field nearer the top", "a marked field lies more than %d fields, pointers, lists and maps deep", markers.MaxDepth)
		return nil
	case s.found > markers.MaxPaths:
		s.err = fault(hint, "more than %d paths lead to marked fields", markers.MaxPaths)
		return nil
	case t.Form == source.Named:
		return s.belowNamed(t, moves)
	case t.Elem != nil:
		return s.below(t.Elem, append(slices.Clip(moves), move{}))
	}
	var trails []trail
	for _, field := range t.Fields() {
		if !isSerialised(field) {
			continue
		}
		moves := append(slices.Clip(moves), move{field: field})
		for _, m := range field.Markers {
			s.found++
			trails = append(trails, trail{moves: moves, marker: m})
		}
		trails = append(trails, s.below(field.Type(), moves)...)
	}
	return trails
}

// belowNamed turns the trails that lead back to t into one move that visits every t, and puts
// that move on all the other trails.
func (s *search) belowNamed(t *source.Type, moves []move) []trail {
	if slices.Contains(s.inside, t) {
		s.found++
		return []trail{{moves: moves, backTo: t}}
	}
	s.inside = append(s.inside, t)
	all := s.below(t.Definition(), moves)
	s.inside = s.inside[:len(s.inside)-1]
	var around move
	var trails []trail
	for _, trail := range all {
		if trail.backTo == t {
			around.loops = append(around.loops, trail.moves[len(moves):])
		} else {
			trails = append(trails, trail)
		}
	}
	if around.loops == nil {
		return trails
	}
	// Each trail gets a copy of the loops, and of the loops within those.
	if s.found += len(trails) * weight([]move{around}); s.found > markers.MaxPaths {
		s.err = fault("put the marker beside +kindred:controller with path=", "more than %d paths lead through the recursive type %s", markers.MaxPaths, t)
		return nil
	}
	for i := range trails {
		trails[i].moves = slices.Insert(slices.Clone(trails[i].moves), len(moves), around)
	}
	return trails
}

func weight(moves []move) int {
	total := 0
	for _, move := range moves {
		for _, loop := range move.loops {
			total += 1 + weight(loop)
		}
	}
	return total
}

// errShadowed ends the way to a field that JSON leaves empty, because another has its name.
var errShadowed = fault("rename one of them", "two fields have one name in JSON")

func (at cursor) travel(moves []move) (cursor, *markers.Error) {
	for _, move := range moves {
		var err *markers.Error
		switch {
		case move.field != nil:
			if at = at.field(move.field); at.holder != nil && at.holder.JSONField(move.field.JSON).Field() != move.field {
				err = errShadowed
			}
		case move.loops != nil:
			at, err = at.descend(move.loops)
		case at.structure().Form == source.Pointer:
			at = at.derefOnce()
		default:
			at, err = at.each()
		}
		if err != nil {
			return at, err
		}
	}
	return at, nil
}

func (at cursor) descend(loops [][]move) (cursor, *markers.Error) {
	step := model.Step{Op: model.Descend, Type: at.t.Model()}
	if step.Type == nil {
		return at, fault("export it", "generated code cannot name the recursive type %s", at.t)
	}
	for _, loop := range loops {
		end, err := cursor{c: at.c, root: step.Type, t: at.t, noun: at.t.Name}.travel(loop)
		if err == errShadowed {
			continue
		}
		if err == nil {
			err = end.checkVisible()
		}
		if err != nil {
			return at, err
		}
		step.Loops = append(step.Loops, end.steps)
	}
	return at.step(step, at.t), nil
}
