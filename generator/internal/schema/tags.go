package schema

import (
	"slices"
	"strconv"
	"strings"
)

// tag is one of controller-gen's markers. Its name lacks the prefix kubebuilder:validation: or k8s:.
type tag struct{ name, value string }

// tags lists the markers that describe one value. Of two that disagree, the first counts.
type tags []tag

func parse(texts []string) tags {
	all := make(tags, len(texts))
	for i, text := range texts {
		name, value, _ := strings.Cut(text, "=")
		name = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(name, ":"), "kubebuilder:validation:"), "k8s:")
		all[i] = tag{name, strings.Trim(value, "\"`")}
	}
	return all
}

func (all tags) has(names ...string) bool {
	return slices.ContainsFunc(all, func(t tag) bool { return slices.Contains(names, t.name) })
}

func (all tags) values(name string) (values []string) {
	for _, t := range all {
		if t.name == name {
			values = append(values, t.value)
		}
	}
	return values
}

func (all tags) is(name, value string) bool {
	values := all.values(name)
	return values != nil && values[0] == value
}

func (t tag) isRule() bool { return strings.HasPrefix(t.name, "XValidation") }

// rulesAbout returns the CEL rules of a struct that may concern one of its fields.
func (all tags) rulesAbout(field string) tags {
	return slices.DeleteFunc(slices.Clone(all), func(t tag) bool { return !t.isRule() || !strings.Contains(t.value, "."+field) })
}

// mayRefuse reports whether the validation could refuse a zero value, which is spelled as in an enum.
func (all tags) mayRefuse(zero string) bool {
	return slices.ContainsFunc(all, func(t tag) bool {
		bound, _ := strconv.ParseFloat(t.value, 64)
		switch t.name {
		case "Minimum", "minimum":
			return bound > 0 || bound == 0 && all.excludes("ExclusiveMinimum")
		case "Maximum", "maximum":
			return bound < 0 || bound == 0 && all.excludes("ExclusiveMaximum")
		case "MinLength", "minLength", "MinItems", "minItems", "MinProperties":
			return bound > 0
		case "Enum":
			return !slices.ContainsFunc(strings.FieldsFunc(t.value, func(r rune) bool { return strings.ContainsRune("{};,", r) }),
				func(choice string) bool { return strings.Trim(choice, `" `) == zero })
		case "Format":
			return zero == ""
		case "Pattern", "enum", "ExactlyOneOf", "AtLeastOneOf":
			return true
		}
		return t.isRule()
	})
}

func (all tags) excludes(name string) bool { return all.has(name) && !all.is(name, "false") }
