// Turns the counts of successive overviews into rates.
import { between } from './parts.js';

const keptSamples = 60;
// Long enough to read, short enough to show a change.
const windowSeconds = 10;

export class Rates {
  #samples = [];

  add(overview) {
    const sample = { now: overview.now, started: overview.started, byName: new Map(overview.controllers.map(c => [c.name, c])) };
    // Another process counts from its own start.
    this.#samples = [...this.#samples.filter(s => s.started === sample.started).slice(1 - keptSamples), sample];
  }

  #of(name) {
    return this.#samples.filter(s => s.byName.has(name));
  }

  #between(from, to, name, counter) {
    return (counter(to.byName.get(name)) - counter(from.byName.get(name))) / Math.max(between(from.now, to.now), 0.001);
  }

  // latest is in counts a second, or undefined until there are two samples.
  latest(name, counter) {
    const earlier = this.#of(name);
    const last = earlier.pop();
    const first = earlier.find(s => between(s.now, last.now) <= windowSeconds) ?? earlier.at(-1);
    return first && this.#between(first, last, name, counter);
  }

  history(name, counter) {
    const samples = this.#of(name);
    return samples.slice(1).map((s, i) => this.#between(samples[i], s, name, counter));
  }
}
