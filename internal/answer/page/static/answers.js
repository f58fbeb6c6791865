// Draws the answers to why and affects.
import { el } from './dom.js';
import { address, badge, between, clock, count, ending, note, qualified, span, whyLink } from './parts.js';

const meanings = {
  'on=': 'on= lists none of what changed',
  predicate: 'a predicate said no',
  Filter: 'the Filter hook said no',
  'own write': 'its own write',
  'already seen': 'a run had already seen it',
  'another namespace': 'in another namespace',
  "not this replica's": 'not in this replica’s cache, or rejected by its predicates',
};
const meaning = reason => meanings[reason] ?? reason;

// change links a secondary to whom else it affects.
function change(c, controller) {
  const relation = controller?.relations.slice(1).find(r => r.name === c.relation && r.kind === c.kind);
  const object = relation && c.object
    ? el('a.name', { href: address({ controller: controller.name, kind: qualified(relation), object: c.object }) }, c.object)
    : el('span.name', c.object);
  return el('span', el('b', c.relation), c.kind && [`: ${c.kind} `, object, ` ${c.type.toLowerCase()}`],
    c.manager && [' by ', el('b', c.manager)], (c.fields ?? []).map(field => [' ', el('code', field)]));
}

const line = (label, ...text) => el('div.line', el('small', label), el('span', text));
const more = (label, n) => n && line(label, `and ${count(n)} more`);

const entry = (tone, time, now, heading, ...lines) => el(`li.${tone}`,
  el('div.head', el('span', heading), el('time', { datetime: time, title: time }, `${span(between(time, now))} ago · ${clock(time)}`)), lines);

function nextRun(w) {
  if (!w.next) return 'when something changes';
  return w.next === 'queued' ? 'queued' : `in ${span(between(w.now, w.nextAt))} (${w.next}), or when something changes`;
}

export function why(w, controller) {
  const causes = changes => (changes ?? []).map(c => line('cause', change(c, controller)));
  const run = r => entry(r.outcome.toLowerCase(), r.began, w.now, [badge(r.outcome), ` in ${span(r.seconds)}`],
    (r.reason || r.message) && el('p.message', ending(r)), causes(r.causes), more('cause', r.moreCauses),
    (r.writes ?? []).map(write => line('write', write.what, write.failure && [' ', el('b.failure', write.failure)])), more('write', r.moreWrites));
  const ignored = e => entry('ignored', e.time, w.now, `Did not wake it: ${meaning(e.because)}`, line('event', change(e, controller)));
  const past = [...w.ignored.map(e => [e.time, ignored(e)]), ...w.runs.map(r => [r.began, run(r)])];
  return [
    el('h3', el('small', w.kind), ' ', el('span.name', w.object)),
    w.note && el('p.notice', `Note: ${w.note}.`),
    note(`Next run: ${nextRun(w)}.`),
    el('ol.timeline',
      w.runningSince && entry('running', w.runningSince, w.now, badge('Running'), causes(w.runningFor)),
      past.sort(([a], [b]) => between(a, b)).map(([, item]) => item)),
  ];
}

export function affects(a) {
  const event = e => entry(e.woke ? 'running' : 'ignored', e.time, a.now, [`Woke ${count(e.woke)}`, ...(e.because ?? []).map(meaning)].join('; '), line('event', change(e)));
  return [
    el('h3', el('small', a.kind), ' ', el('span.name', a.object)),
    a.relations.toSorted((x, y) => y.count - x.count).map(r => el('section',
      el('h4', `Would wake ${r.count ? count(r.count) : 'nobody'}`, el('small', `controller ${r.controller}, relation ${r.relation}`)),
      !r.cached && note('The cache lacks this object.'),
      el('div.primaries', r.primaries.map(p => whyLink(r.controller, p)), r.count > r.primaries.length && el('small', `and ${count(r.count - r.primaries.length)} more`)),
      el('ol.timeline', r.events.map(event)))),
  ];
}
