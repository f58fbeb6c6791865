//go:build ignore

package constraints
