//go:build extra

package constraints
