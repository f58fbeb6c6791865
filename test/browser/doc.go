// Package browser tests the page in Chromium, on a real API server. Its tests need the build tag browser: see make test-browser.
package browser

//go:generate go run ../../cmd/kindred generate --output generated ./...

// Web has relations of several shapes.
//
// +kindred:controller:name=web,for=Deployment,on=generation,workers=2
// +kindred:owns:kind=Service
// +kindred:ref:kind=ConfigMap,name=Settings,annotation=settings,on=.data
// +kindred:ref:kind=Secret,name=TLS,default=tls
// +kindred:selects:kind=Pod,name=Pods,labels="app={.metadata.name}"
type Web struct{}

// Access is for a kind whose names may be full of markup.
//
// +kindred:controller:name=access,for=Role,workers=2
// +kindred:ref:kind=ConfigMap,name=Policy,default=policy
type Access struct{}
