//go:build gc

package constraints
