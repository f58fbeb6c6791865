// Draws one controller: its figures, its relations, and the primaries that stand out.
import { el, svg } from './dom.js';
import { address, badge, between, count, ending, note, rate, span, whyLink } from './parts.js';

const stuckCount = c => count(c.stuckCount) + (c.stuckAtLeast ? '+' : '');

export function tabs(controllers, chosen, rates) {
  return controllers.map(c => el('a', { href: address({ controller: c.name }), 'aria-current': c === chosen },
    el('b', c.name),
    el('small', c.active ? `${rate(rates.latest(c.name, c => c.runs))}/s` : 'syncing'),
    c.stuckCount && el(`span.badge.${c.stuck[0].outcome.toLowerCase()}`, { title: 'Failed, stalled or waiting' }, stuckCount(c))));
}

export function overview(c, now, rates) {
  return [
    !c.active && el('p.notice', 'This controller is waiting for its watches to sync, and runs nothing. The operator’s log names the kind.'),
    figures(c, now, rates),
    el('section.card.relations', el('h2', 'Relations'), graph(c, rates)),
    el('section.card.stuck', el('h2', 'Failed, stalled or waiting', c.stuck.length < c.stuckCount && el('small', `the worst ${c.stuck.length} of ${stuckCount(c)}`)), stuck(c, now)),
    el('section.card.busiest', el('h2', 'Running most', el('small', 'runs in about the last minute')), busiest(c)),
  ];
}

function figures(c, now, rates) {
  const figure = (tone, label, value, ...below) => el(`div.card.figure.${tone}`, el('h2', label), el('strong', value), below);
  const counted = (tone, label, counter) => figure(counter(c) ? tone : 'calm', label, rate(rates.latest(c.name, counter)),
    sparkline(rates.history(c.name, counter)), el('small', `${count(counter(c))} since the start`));
  const [oldest] = c.running;
  return el('div.figures',
    counted('running', 'Runs a second', c => c.runs),
    counted('failed', 'Failures a second', c => c.failures),
    figure('calm', 'Not settled', stuckCount(c), el('small', 'by their last run')),
    figure('calm', 'Longest run in progress', oldest ? span(between(oldest.since, now)) : '–', el('small', oldest ? whyLink(c.name, oldest.object) : 'none')));
}

function sparkline(values) {
  const most = Math.max(...values, 0.001);
  const points = values.map((value, i) => `${(100 * i) / Math.max(values.length - 1, 1)},${23 - (22 * value) / most}`);
  return svg('svg', { viewBox: '0 0 100 24', preserveAspectRatio: 'none', 'aria-hidden': true }, svg('polyline', { points: points.join(' ') }));
}

// graph has a row for each relation, and from each an edge to the primary that grows with its wake-ups.
function graph(c, rates) {
  const rows = c.relations.map((r, i) => ({
    ...r, eventRate: rates.latest(c.name, c => c.relations[i].events), wakeRate: rates.latest(c.name, c => c.relations[i].wakes),
  }));
  const cell = (perSecond, total) => el(perSecond ? 'span.number.live' : 'span.number', el('b', rate(perSecond)), el('small', count(total)));
  const edge = (r, i) => svg('path', {
    d: `M0 ${i + 0.5} C55 ${i + 0.5} 45 ${rows.length / 2} 100 ${rows.length / 2}`,
    class: r.wakeRate ? 'live' : '', 'stroke-width': r.wakeRate ? Math.min(2 + 2 * Math.log10(1 + r.wakeRate), 8).toFixed(1) : 1,
  });
  return el('div.graph',
    el('div.relation.heading', el('span'), el('span', 'Events/s'), el('span', 'Wakes/s')),
    el('div.rows', rows.map((r, i) => el('div.relation',
      el('span.name', el('b', r.name), el('small', i ? [r.marker, r.kind].join(' ') : `the ${r.kind} itself`)), cell(r.eventRate, r.events), cell(r.wakeRate, r.wakes)))),
    el('div.edges', svg('svg', { viewBox: `0 0 100 ${rows.length}`, preserveAspectRatio: 'none', 'aria-hidden': true }, rows.map(edge))),
    el('div.primary', el('b', c.relations[0].kind), el('small', `controller ${c.name}`)));
}

function stuck(c, now) {
  if (!c.stuck.length) return note('None.');
  return el('div.list', c.stuck.map(p => el('div.row',
    badge(p.outcome), whyLink(c.name, p.object), el('span.message', ending(p)), el('small', `for ${span(between(p.since, now))}`))));
}

function busiest(c) {
  const active = c.busiest.filter(p => p.runsPerMinute >= 0.05);
  if (!active.length) return note('Nothing has run in the last few minutes.');
  return el('div.list', active.map(p => el('div.row',
    badge(p.outcome), whyLink(c.name, p.object), el('meter', { value: p.runsPerMinute / active[0].runsPerMinute }), el('b', rate(p.runsPerMinute)))));
}
