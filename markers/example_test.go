package markers_test

import (
	"fmt"

	"github.com/kindred-gen/kindred/markers"
)

func ExampleParse() {
	marker, _ := markers.Parse("+kindred:owns:kind=Deployment,metadataOnly=true")
	fmt.Println(marker.Definition.Name, marker.Written)

	_, fault := markers.Parse("+kindred:owns:kind=Deployment,metadataonly=true")
	fmt.Println(fault.Hint)
	// Output:
	// owns [kind=Deployment metadataOnly=true]
	// did you mean metadataOnly?
}
