//go:build browser

package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/kindred-gen/kindred/test/e2e/harness"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the page")

type object = map[string]any

// tab is a Chromium of its own, driven through chromedriver's WebDriver protocol.
type tab struct {
	t       *testing.T
	session string
}

func startDriver(t *testing.T) (address string) {
	driver := exec.Command("chromedriver", "--port=0")
	driver.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "XDG_CONFIG_HOME="+t.TempDir())
	driver.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := driver.StdoutPipe()
	must(t, err)
	if err := driver.Start(); err != nil {
		t.Fatalf("%v: install Chromium and its driver, on Debian chromium and chromium-driver", err)
	}
	t.Cleanup(func() {
		must(t, syscall.Kill(-driver.Process.Pid, syscall.SIGKILL))
		_ = driver.Wait() // It has been killed.
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := regexp.MustCompile(`successfully on port (\d+)`).FindStringSubmatch(lines.Text()); match != nil {
			return "http://127.0.0.1:" + match[1]
		}
	}
	t.Fatal("chromedriver has not started")
	return ""
}

func newTab(t *testing.T) *tab {
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--force-prefers-reduced-motion"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	b := &tab{t, startDriver(t) + "/session"}
	b.session += "/" + call[struct{ SessionID string }](b, "", object{"capabilities": object{"alwaysMatch": object{
		"goog:chromeOptions": object{"args": args}, "goog:loggingPrefs": object{"browser": "SEVERE"},
	}}}).SessionID
	t.Cleanup(func() {
		b.wantNoScriptErrors()
		_, err := try[any](http.MethodDelete, b.session, object{})
		must(t, err)
	})
	b.resize(1360, 940)
	return b
}

func try[T any](method, address string, body object) (value T, err error) {
	sent, err := json.Marshal(body)
	if err != nil {
		return value, err
	}
	request, err := http.NewRequest(method, address, bytes.NewReader(sent))
	if err != nil {
		return value, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return value, errors.Join(err, fmt.Errorf("%s: %.400s", sent, got))
	}
	err = json.Unmarshal(got, &struct{ Value *T }{&value})
	return value, err
}

func call[T any](b *tab, command string, body object) T {
	b.t.Helper()
	value, err := try[T](http.MethodPost, b.session+command, body)
	must(b.t, err)
	return value
}

func evaluate[T any](b *tab, expression string, args ...any) T {
	b.t.Helper()
	return call[T](b, "/execute/sync", object{"script": "return " + expression, "args": append([]any{}, args...)})
}

func devtools[T any](b *tab, command string, params object) T {
	b.t.Helper()
	return call[T](b, "/goog/cdp/execute", object{"cmd": command, "params": params})
}

func (b *tab) open(address string) { call[any](b, "/url", object{"url": address}) }

func (b *tab) resize(width, height int) {
	devtools[any](b, "Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (b *tab) prefer(scheme string) {
	devtools[any](b, "Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// act waits until the element is there to take the command.
func (b *tab) act(selector, command string, body object) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		found, err := try[map[string]string](http.MethodPost, b.session+"/element", object{"using": "css selector", "value": selector})
		for _, id := range found {
			_, err = try[any](http.MethodPost, b.session+"/element/"+id+command, body)
		}
		return err
	})
}

func (b *tab) click(selector string) { b.act(selector, "/click", object{}) }

// enter types the text over what is there, and presses Enter.
func (b *tab) enter(selector, text string) {
	b.act(selector, "/clear", object{})
	b.act(selector, "/value", object{"text": text + "\ue007"})
}

// text returns what shows in the elements, with single spaces.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(evaluate[string](b,
		"[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.innerText).join(' ')", selector)), " ")
}

// await waits until the elements show each of the texts.
func (b *tab) await(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.match(selector, regexp.QuoteMeta(text))
	}
}

func (b *tab) match(selector, pattern string) {
	b.t.Helper()
	harness.Eventually(b.t, func() error {
		if shown := b.text(selector); !regexp.MustCompile(pattern).MatchString(shown) {
			return fmt.Errorf("%s lacks %s in: %.2000s", selector, pattern, shown)
		}
		return nil
	})
}

func (b *tab) count(selector string) int {
	return evaluate[int](b, "document.querySelectorAll(arguments[0]).length", selector)
}

// wantNoScriptErrors also finds what the Content-Security-Policy has blocked. A refused question is no error.
func (b *tab) wantNoScriptErrors() {
	for _, entry := range call[[]struct{ Source, Message string }](b, "/se/log", object{"type": "browser"}) {
		if entry.Source != "network" || !regexp.MustCompile(`/(overview|why|affects)\?`).MatchString(entry.Message) {
			b.t.Errorf("the console has: %s", entry.Message)
		}
	}
}

func (b *tab) screenshot(name string) {
	if *screenshots != "" {
		picture := devtools[struct{ Data []byte }](b, "Page.captureScreenshot", object{})
		must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture.Data, 0o644))
	}
}
