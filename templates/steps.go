package templates

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/kindred-gen/kindred/generator/model"
)

// value is an expression for a value in an object.
type value struct {
	code jen.Code
	// indirect is set where code is a pointer to the value, and defined where that pointer's type
	// has a name of its own.
	indirect, defined bool
	// inMap is set where the value cannot be addressed.
	inMap bool
	// outer holds the structs that the last fields were selected from.
	outer []jen.Code
}

func root(name string) value { return value{code: jen.Id(name), indirect: true} }

func (v value) get() *jen.Statement {
	if v.indirect {
		return jen.Op("*").Add(v.code)
	}
	return jen.Add(v.code)
}

// operand is get, fit to have an index or selector after it.
func (v value) operand() *jen.Statement {
	if v.indirect {
		return jen.Parens(v.get())
	}
	return v.get()
}

func (v value) address() *jen.Statement {
	switch {
	case v.inMap || v.defined:
		return jen.New(v.get())
	case v.indirect:
		return jen.Add(v.code)
	}
	return jen.Op("&").Add(v.code)
}

// mayHoldLock reports whether go vet may object to a copy, as it does for a protobuf message.
func mayHoldLock(t *model.Type) bool { return t != nil && t.Package != "" }

// advance takes one step, and returns the condition under which that is safe, if there is one.
// A step that repeats goes to one example, which suits code that is compiled and never run.
func (f *file) advance(v value, step model.Step) (value, []jen.Code) {
	switch step.Op {
	case model.Field:
		outer := append(slices.Clip(v.outer), v.code)
		return value{code: jen.Add(outer[len(outer)-1-step.Promoted]).Dot(step.Name), inMap: v.inMap, outer: outer}, nil
	case model.Getter:
		return value{code: jen.Add(v.code).Dot(step.Name).Call()}, nil
	case model.Deref:
		return value{code: v.operand(), indirect: true, defined: step.Defined, outer: v.outer}, []jen.Code{v.get().Op("!=").Nil()}
	case model.Key:
		return value{code: v.operand().Index(jen.Lit(step.Name)), inMap: true}, nil
	case model.PresentKey:
		return value{code: v.operand().Index(jen.Lit(step.Name)), inMap: true}, []jen.Code{f.kindred("HasKey").Call(v.get(), jen.Lit(step.Name))}
	case model.Convert:
		return value{code: jen.Parens(f.pointer(step.Type)).Call(v.address()), indirect: true}, nil
	case model.Call:
		arguments := []jen.Code{v.address()}
		for _, argument := range step.Args {
			arguments = append(arguments, jen.Lit(argument))
		}
		return value{code: f.kindred(step.Name).Call(arguments...)}, nil
	case model.Item:
		return value{code: v.operand().Index(jen.Lit(0)), inMap: v.inMap}, nil
	case model.MapValue:
		return value{code: v.operand().Index(jen.Lit("")), inMap: true}, nil
	case model.Where:
		key, conditions := f.reach(v, step.Match.Steps)
		return v, append(conditions, equals(key.get(), step.Match.Constant))
	case model.MapKey, model.Descend:
	}
	return v, nil
}

func equals(operand *jen.Statement, constant string) jen.Code {
	switch constant {
	case "true":
		return operand
	case "false":
		return jen.Op("!").Add(operand)
	}
	return operand.Op("==").Id(constant)
}

// reach takes steps that do not repeat.
func (f *file) reach(v value, steps []model.Step) (value, []jen.Code) {
	var all []jen.Code
	for _, step := range steps {
		var conditions []jen.Code
		v, conditions = f.advance(v, step)
		all = append(all, conditions...)
	}
	return v, all
}

// visitor returns the statements to run for a value, and the conditions for running them.
type visitor func(value) (conditions, body []jen.Code)

// visit returns the loops and checks that run a visitor for each value that the steps lead to.
func (f *file) visit(from value, steps []model.Step, visit visitor) []jen.Code {
	i := slices.IndexFunc(steps, model.Step.Repeats)
	if i < 0 {
		v, conditions := f.reach(from, steps)
		more, body := visit(v)
		return when(append(conditions, more...), body...)
	}
	v, conditions := f.reach(from, steps[:i])
	items, name := v.get(), itemName(steps[i].Name)
	switch steps[i].Op {
	case model.MapValue:
		items = f.kindred("SortedValues").Call(items)
	case model.MapKey:
		items, name = f.kindred("SortedKeys").Call(items), "key"
	case model.Descend:
		items, name = f.descend(v, steps[i]), "each"+steps[i].Type.Name
	}
	name = f.localName(name)
	defer delete(f.local, name)
	item := value{code: jen.Id(name), indirect: steps[i].Op == model.Descend}
	return when(conditions, jen.For(jen.List(jen.Id("_"), jen.Id(name)).Op(":=").Range().Add(items)).Block(f.visit(item, steps[i+1:], visit)...))
}

func (f *file) descend(from value, step model.Step) *jen.Statement {
	parent := f.localName("parent")
	defer delete(f.local, parent)
	var body []jen.Code
	for _, loop := range step.Loops {
		body = append(body, f.visit(root(parent), loop, func(child value) (_, body []jen.Code) {
			return nil, []jen.Code{appendTo("children", child.address())}
		})...)
	}
	children := jen.Func().Params(jen.Id(parent).Add(f.pointer(step.Type))).Params(jen.Id("children").Index().Add(f.pointer(step.Type))).
		Block(append(body, jen.Return(jen.Id("children")))...)
	return f.kindred("Descend").Call(from.address(), children)
}

func when(conditions []jen.Code, body ...jen.Code) []jen.Code {
	if len(conditions) == 0 {
		return body
	}
	return []jen.Code{jen.If(join(conditions, jen.Op("&&"))).Block(body...)}
}

func join(operands []jen.Code, operator jen.Code) *jen.Statement {
	joined := jen.Add(operands[0])
	for _, operand := range operands[1:] {
		joined.Add(operator, operand)
	}
	return joined
}

func appendTo(list string, item jen.Code) jen.Code {
	return jen.Id(list).Op("=").Append(jen.Id(list), item)
}

// text returns an expression for a string, or nil for no text. Where the string may be missing,
// the expression is a variable, and the statements that set it are added to preamble.
func (f *file) text(from value, text model.Text, name string, preamble *[]jen.Code) jen.Code {
	if text == nil {
		return nil
	}
	var operands, conditions []jen.Code
	for _, part := range text {
		if part.Literal != "" {
			operands = append(operands, jen.Lit(part.Literal))
			continue
		}
		steps := part.Steps
		isOptional := !part.Number && len(steps) > 0 && steps[len(steps)-1].Op == model.Deref
		if isOptional {
			steps = steps[:len(steps)-1]
		}
		v, more := f.reach(from, steps)
		operand := v.get()
		switch {
		case isOptional:
			operand = f.kindred("Text").Call(operand)
		case part.Number:
			operand = f.qual("fmt", "Sprintf").Call(jen.Lit("%d"), operand)
		case part.Named:
			operand = jen.String().Call(operand)
		}
		if operands, conditions = append(operands, operand), append(conditions, more...); len(text) > 1 && !part.Always {
			conditions = append(conditions, jen.Add(operand).Op("!=").Lit(""))
		}
	}
	if conditions == nil {
		return join(operands, jen.Op("+"))
	}
	variable := jen.Id(f.localName(name))
	*preamble = append(*preamble, jen.Var().Add(variable).String())
	*preamble = append(*preamble, when(conditions, jen.Add(variable).Op("=").Add(join(operands, jen.Op("+"))))...)
	return variable
}
