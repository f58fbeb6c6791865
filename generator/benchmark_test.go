package generator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kindred-gen/kindred/generator"
)

// BenchmarkGenerate generates from nothing, with copies of the shop case's kind in one package.
func BenchmarkGenerate(b *testing.B) {
	shop, err := txtar.ParseFile("../testdata/cases/shop.txtar")
	if err != nil {
		b.Fatal(err)
	}
	for _, kinds := range []int{1, 20, 200} {
		b.Run(strconv.Itoa(kinds), func(b *testing.B) {
			dir := b.TempDir()
			files := map[string]string{"groupversion_info.go": string(shop.Files[0].Data)}
			for _, name := range []string{"go.mod", "go.sum"} {
				text, err := os.ReadFile(filepath.Join("..", name))
				if err != nil {
					b.Fatal(err)
				}
				files[name] = string(text)
			}
			for i := range kinds {
				files[fmt.Sprintf("store%d_types.go", i)] = strings.ReplaceAll(string(shop.Files[1].Data), "Store", fmt.Sprint("Store", i))
			}
			for name, text := range files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportAllocs()
			for b.Loop() {
				plan, err := generator.NewPlan(generator.Options{Dir: dir, Patterns: []string{"."}, Output: b.TempDir()})
				if err != nil || len(plan.Changes) != kinds {
					b.Fatalf("got %v, %v", plan, err)
				}
				if err := plan.Apply(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
