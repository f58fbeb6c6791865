// Asks the operator again and again, and keeps the page in step with the address.
import { affects, why } from './answers.js';
import { el, show } from './dom.js';
import { overview, tabs } from './overview.js';
import { address, clock, note, qualified } from './parts.js';
import { Rates } from './rates.js';

const intervalMs = 2000;
const timeoutMs = 40000;

const byID = id => document.getElementById(id);
const main = document.querySelector('main');
const rates = new Rates();
let latest;
let paused = false;

const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const chosen = () => latest?.controllers.find(c => c.name === place().controller) ?? latest?.controllers[0];

// ask returns the answer, or else an object with the error.
async function ask(question, query = {}) {
  try {
    const response = await fetch(`${question}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(timeoutMs) });
    if (response.headers.get('Content-Type') === 'application/json') return await response.json();
    return { error: `the server answers ${response.status} ${response.statusText}` };
  } catch (error) {
    return { error: `cannot reach the operator (${error.message})` };
  }
}

function drawOverview() {
  const controller = chosen();
  main.hidden = !controller;
  show(byID('controllers'), latest && tabs(latest.controllers, controller, rates));
  show(byID('updated'), latest && `as of ${clock(latest.now)}`);
  if (!controller) return;
  show(byID('overview'), overview(controller, latest.now, rates));

  const watched = new Map(latest.controllers.flatMap(c => c.relations).filter(r => r.kind).map(r => [qualified(r), r.kind]));
  const isAmbiguous = kind => [...watched.values()].filter(other => other === kind).length > 1;
  show(byID('affects').elements.kind, [...watched.keys()].sort().map(value => el('option', { value }, isAmbiguous(watched.get(value)) ? value : watched.get(value))));
}

function troubleWith(found) {
  if (found.standby) {
    return el('p.notice', el('b', 'Standby. '), 'This replica does not lead, and runs nothing. kindred inspect finds the leader; this page fills if the replica takes over.');
  }
  if (found.error) return el('p.notice.failed', el('b', latest ? 'Out of date: ' : 'No answer: '), found.error);
  return !found.controllers.length && el('p.notice', 'No kindred controller has started in this operator.');
}

async function refreshOverview() {
  const found = await ask('overview');
  if (found.standby) latest = undefined;
  if (!found.error) rates.add((latest = found));
  show(byID('trouble'), troubleWith(found));
  main.classList.toggle('stale', Boolean(found.error));
  drawOverview();
}

async function refreshAnswer() {
  const { hash } = location;
  const { kind, object, controller = chosen()?.name } = place();
  if (!object) {
    show(byID('answer'), note('Choose an object, or type any, to see its runs, what caused them, and the events that did not wake it.'));
    return;
  }
  const found = await (kind ? ask('affects', { kind, object }) : ask('why', { controller, object }));
  // The last answer before an operator went down is the one that is wanted most.
  if (hash !== location.hash || (found.error && main.classList.contains('stale') && byID('answer').dataset.shown === hash)) return;
  show(byID('answer'), found.error ? el('p.notice.failed', found.error) : kind ? affects(found) : why(found, chosen()));
  byID('answer').dataset.shown = hash;
}

function fillForms() {
  const { kind, object = '' } = place();
  byID('why').elements.object.value = kind ? '' : object;
  byID('affects').elements.object.value = kind ? object : '';
  if (kind) byID('affects').elements.kind.value = kind;
}

// An answer that is slow to make is asked for less often, so that an open page costs the operator little.
async function refresh() {
  const began = performance.now();
  try {
    if (!paused && !(document.hidden && latest)) {
      const first = !latest;
      await refreshOverview();
      if (first) fillForms();
      await refreshAnswer();
    }
  } finally {
    setTimeout(refresh, Math.min(Math.max(intervalMs, 5 * (performance.now() - began)), timeoutMs));
  }
}

for (const form of document.forms) {
  form.addEventListener('submit', event => {
    event.preventDefault();
    const { object, ...kind } = Object.fromEntries(new FormData(form));
    const next = address({ controller: chosen().name, ...kind, object: object.trim() });
    if (next === location.hash) refreshAnswer();
    location.hash = next;
  });
}

addEventListener('hashchange', async () => {
  drawOverview();
  fillForms();
  await refreshAnswer();
  // In a narrow window the answer is below the lists.
  if (place().object) byID('why').scrollIntoView({ block: 'nearest' });
});

byID('pause').addEventListener('click', () => {
  paused = !paused;
  show(byID('pause'), paused ? 'Resume' : 'Pause');
  document.body.classList.toggle('paused', paused);
});

refresh();
