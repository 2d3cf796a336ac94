// The server draws up every state of the graph, so each has a URL. This swaps one for the next in place.

import { Diagram } from './graph.js';

const diagram = new Diagram(document.getElementById('lineage-graph'));
const { cy } = diagram;
const panel = document.getElementById('lineage-chosen');
const hint = [...panel.childNodes];
const rowOf = (id) => [...document.querySelectorAll('#lineage-list [data-node]')].find((row) => row.dataset.node === id);
let expanding = Promise.resolve();

function choose(id) {
  const node = cy.$id(id);
  diagram.choose(node);
  const told = rowOf(id)?.querySelector('.about');
  if (told) return panel.replaceChildren(told.cloneNode(true));
  if (!node.data('href')) return panel.replaceChildren(...hint);
  const link = Object.assign(document.createElement('a'), { href: node.data('href'), textContent: node.data('label') });
  return panel.replaceChildren(link, ` ${node.data('title') || ''}`);
}

async function load(id) {
  const url = new URL(location);
  url.searchParams.append('open', id);
  const reply = await fetch(url, { headers: { Accept: 'text/html' } });
  const page = new DOMParser().parseFromString(await reply.text(), 'text/html');
  const figure = page.getElementById('lineage-graph');
  if (!figure) return location.assign(url); // the page says what went wrong
  const byKeyboard = document.activeElement.closest('#lineage-list');
  const known = new Set(cy.nodes().map((node) => node.id()));
  history.replaceState(null, '', url);
  document.getElementById('lineage-list').replaceWith(page.getElementById('lineage-list'));
  diagram.draw(JSON.parse(figure.dataset.graph), id);
  diagram.reveal(cy.nodes().filter((node) => node.id() === id || !known.has(node.id())));
  choose(id);
  return byKeyboard && rowOf(id)?.querySelector('a').focus();
}

function expand(id) {
  expanding = expanding.then(() => load(id)).catch(() => panel.replaceChildren('The server did not answer. Try again.'));
}

cy.on('tap', ({ target }) => {
  if (target === cy || target.isEdge()) return choose('');
  choose(target.id());
  return target.data('more') && expand(target.data('more'));
});
cy.on('dbltap', 'node[href]', ({ target }) => target.data('more') || location.assign(target.data('href')));

document.addEventListener('click', (event) => {
  const link = event.target.closest('a[data-expand]');
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  expand(link.dataset.expand);
});

const finder = document.getElementById('lineage-find');
finder.hidden = false;
finder.addEventListener('input', () => {
  const words = finder.value.trim().toLowerCase();
  const rows = [...document.querySelectorAll('#lineage-list [data-node]')];
  const id = (words && rows.find((row) => row.querySelector('a').textContent.toLowerCase().includes(words))?.dataset.node) || '';
  choose(id);
  if (cy.$id(id).length) diagram.reveal(cy.$id(id));
});
