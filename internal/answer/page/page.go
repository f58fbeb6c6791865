// Package page is the one that shows an operator's answers. It asks for them by relative URLs, so it can be served under any path.
package page

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// policy allows the page's own files and answers. Trusted types make it an error to turn any text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Question returns an HTTP status, and what to send as JSON.
type Question func(*http.Request) (code int, body any)

// Handler serves the page and the questions by their names, under a path that ends in a slash.
func Handler(path string, questions map[string]Question) http.Handler {
	static, _ := fs.Sub(files, "static") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET "+path, http.StripPrefix(path, http.FileServerFS(static)))
	for name, ask := range questions {
		mux.HandleFunc("GET "+path+name, func(w http.ResponseWriter, r *http.Request) {
			code, body := ask(r)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(code)
			_ = json.NewEncoder(w).Encode(body) // It fails only when the caller has gone.
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}
