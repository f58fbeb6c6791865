// Package runtime runs the controllers that kindred generates. Operators use it through their
// generated packages, which alias what they need; only [TrimMetadata] is named directly.
//
// An event travels one way:
//
//	informer → watch → link's lane → scheduler → controller-runtime's priority queue → Run
//
// A watch is one controller's handler on one informer. It keeps a store of what it has seen and
// of the writes it has yet to see. A link is one kind of one relation: its lane queues changes and
// its workers map them to primaries. The scheduler drops what a run has seen or wrote itself,
// collapses bursts, enqueues the rest and notifies the run in progress.
//
// Nothing is lost because of one ordering. A callback first updates everything that runs and
// mappers read, and only then takes a tick of the scheduler's clock. A run takes a tick when it
// is dequeued. So a run with a later tick sees the event, and any other gets a successor.
//
// Locks nest only from left to right: draft, computed's turn, engine, link, store, lane; and
// draft, scheduler, Run. The user's code runs under none but the turn, except for predicates on
// the objects that exist at activation.
package runtime
