package report

import (
	"strings"
	"testing"
)

func TestTableRows(t *testing.T) {
	for want, line := range map[string]Line{
		"| 2.0 s | 4.0 ms (3.0–9.0) | 750 µs (500–1000) | 5.3× | 5× | yes |": {
			Target: Times(5), Book: Samples{2}, Peer: Samples{0.009, 0.003, 0.004}, Kindred: Samples{0.001, 0.0005},
		},
		"| 12 KB | 1.1 KB | 11× | both | **no** |": {
			Unit: Bytes, Target: Target{Text: "both", Ratio: 10, Below: 1000}, Peer: Samples{12000}, Kindred: Samples{1100},
		},
		"| 1.0 ms | 1.3 ms | 0.77× | close | **no** |": {Target: Target{Text: "close", Behind: 0.0002}, Peer: Samples{0.001}, Kindred: Samples{0.0013}},
		"| 10× | 1.2× |  | flat | yes |":               {Unit: Growth, Target: Target{Text: "flat", Below: 2}, Peer: Samples{10}, Kindred: Samples{1.2}},
	} {
		if got := Table([]*Line{&line}, true); !strings.HasSuffix(got, want+"\n") {
			t.Errorf("got\n%swant a row that ends in %s", got, want)
		}
	}
}

func TestLimitTable(t *testing.T) {
	got := LimitTable([]*Line{
		{Work: "limited", Target: Times(10), Peer: Samples{0.8}, Kindred: Samples{0.2}, Limit: Samples{0.16}},
		{Work: "not measured", Target: Times(2), Peer: Samples{1}, Kindred: Samples{1}},
	})
	if want := "--- |\n| limited | 800 ms | 200 ms | 160 ms | 5.0× | 10× |\n"; !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end in %s", got, want)
	}
}

func TestSplice(t *testing.T) {
	got, err := Splice("a\n<!-- bench:x -->\nold\n<!-- /bench:x -->\nb\n", "x", "new\n")
	if want := "a\n<!-- bench:x -->\n\nnew\n\n<!-- /bench:x -->\nb\n"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := Splice("<!-- bench:x -->\nthe rest of the page", "x", "new\n"); err == nil {
		t.Error("a section without its closing marker was accepted")
	}
}
