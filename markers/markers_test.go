package markers

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-tools/pkg/markers"
)

func TestEveryArgumentIsDefinedAndDescribed(t *testing.T) {
	unused := maps.Clone(allArguments.Fields)
	for _, d := range Definitions {
		for _, arg := range d.Arguments() {
			if _, ok := allArguments.Fields[arg.Name]; !ok || arg.Help == "" || arg.Value == "" {
				t.Errorf("%s: %s has no field in Args, or no help", d.Name, arg.Name)
			}
			delete(unused, arg.Name)
		}
	}
	if len(unused) > 0 {
		t.Errorf("no marker takes %v", slices.Sorted(maps.Keys(unused)))
	}
}

// A binary that also runs controller-gen's generators parses markers through the registry.
func TestRegistryAgreesWithParse(t *testing.T) {
	registry := &markers.Registry{}
	if err := Register(registry); err != nil {
		t.Fatal(err)
	}
	for _, d := range Definitions {
		text := Prefix + d.Name + ":" + d.Example
		ours, fault := Parse(text)
		if fault != nil {
			t.Fatalf("%s: %v", text, fault)
		}
		theirs, err := registry.Lookup(text, markers.DescribesType).Parse(text)
		if err != nil || !reflect.DeepEqual(theirs, ours.Args) {
			t.Errorf("%s: the registry gives %+v, %v; want %+v", text, theirs, err, ours.Args)
		}
		if onField := registry.Lookup(text, markers.DescribesField) != nil; onField != d.OnField {
			t.Errorf("%s: registered for fields: %t", text, onField)
		}
	}
}

func TestFind(t *testing.T) {
	for line, want := range map[string]int{
		" +kindred:controller":                               1,
		"\t+KINDRED:CONTROLLER":                              1,
		" +kinderd:owns:kind=Pod":                            1,
		" +kindred":                                          1,
		" ++kindred:owns:kind=Pod":                           1,
		" +k8s:kindred:owns:kind=Pod":                        1,
		" kindred:ref:kind=Secret":                           1,
		"   - kindred:ref:kind=Secret":                       3,
		" \u200b+kindred:controller":                         4,
		" +optional +kindred:ref:kind=Secret":                11,
		" TLS is optional. +kindred:ref:kind=Secret":         18,
		" // +kindred:owns:kind=Pod":                         -1,
		" See `+kindred:owns:kind=Pod`":                      -1,
		" It has +kindred:owns:kind=Pod and nothing more":    -1,
		" It has +kindred:owns:kind=Pod.":                    -1,
		" kindred: watches the pods":                         -1,
		" kindred watches the pods":                          -1,
		" +kubebuilder:object:root=true":                     -1,
		" +kind=Secret":                                      -1,
		" +kubebuilder:rbac:groups=kindred.dev,verbs=get":    -1,
		" +kubebuilder:printcolumn:name=\"kindred:ref now\"": -1,
		"go:generate go tool kindred generate":               -1,
	} {
		if got := Find(line); got != want {
			t.Errorf("Find(%q) = %d, want %d", line, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, d := range Definitions {
		f.Add(" " + Prefix + d.Name + ":" + d.Example)
	}
	f.Add(`+kindred:ref: kind={Secret, ConfigMap} , default="{.a},b"`)
	f.Add("+ Kindred.ref:kind=`a")
	f.Fuzz(func(t *testing.T, line string) {
		offset := Find(line)
		if offset < 0 || strings.Contains(line, "\n") {
			return
		}
		if !Mentioned([]byte(line)) {
			t.Fatal("a file with this marker would not be parsed")
		}
		m, fault := Parse(line[offset:])
		if fault != nil {
			if fault.Offset < 0 || fault.Offset > len(line)-offset || fault.Hint == "" {
				t.Fatalf("%+v has no hint, or points outside the line", fault)
			}
			return
		}
		if again, fault := Parse(m.String()); fault != nil || !reflect.DeepEqual(again.Args, m.Args) {
			t.Fatalf("%s reads differently: %v", m, fault)
		}
	})
}
