package generator_test

import (
	"fmt"

	"github.com/kindred-gen/kindred/generator"
)

func ExampleLoad() {
	project, err := generator.Load(generator.Options{Dir: "../examples/shop", Patterns: []string{"./api/..."}})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, relation := range project.Controllers[0].Relations {
		fmt.Println(relation.Shape, relation.Name, relation.Paths)
	}
	// Output:
	// owns Deployment []
	// owns Service []
	// ref Catalog [.spec.catalog]
	// ref Credentials [.spec.credentials]
}
