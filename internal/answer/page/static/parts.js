// What the overview and the answers have in common.
import { el } from './dom.js';

export const count = n => n.toLocaleString('en');

// rate has a dash for one that is not known yet.
export const rate = n => (n === undefined ? '–' : n >= 10 ? count(Math.round(n)) : n >= 0.05 || n === 0 ? String(+n.toFixed(1)) : '<0.1');

export function span(seconds) {
  if (seconds < 0.9995) return `${+(Math.max(seconds, 0) * 1000).toPrecision(seconds < 0.1 ? 2 : 3)} ms`;
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

// between takes the operator's own times, since the browser's clock may differ.
export const between = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

export const clock = time => new Date(time).toLocaleTimeString('en-GB');

// The address holds the question, so that it can be passed on and gone back to.
export const address = place => `#${new URLSearchParams(place)}`;

export const whyLink = (controller, object) => el('a.name', { href: address({ controller, object }), title: object }, object);

// qualified tells a kind from one of the same name in another group.
export const qualified = relation => `${relation.kind}.${relation.group ?? ''}`;

export const badge = outcome => el(`span.badge.${outcome.toLowerCase()}`, outcome);

export const ending = ({ reason, message }) => [reason && el('b', reason), reason && message && ' ', message];

export const note = text => el('p.note', text);
