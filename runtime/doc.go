// Package runtime holds what the authors of an operator name: the context of a run, its handles, causes,
// outcomes and options. Generated packages repeat what they need, so only [TrimMetadata] and [RunAware]
// are imported from here.
package runtime
