// Draws the `.diagram` elements. Labels go on a canvas, so they are never read as markup.

const READABLE = 0.8;
const MARGIN = 24;
const FONT = '13px system-ui, sans-serif';
const LONGEST = 30;
const ruler = document.createElement('canvas').getContext('2d');
ruler.font = `600 ${FONT}`;

// The start and the end of a name tell more than its middle.
const clipped = (text) => {
  const letters = [...text];
  return letters.length <= LONGEST ? text : `${letters.slice(0, 15).join('')}…${letters.slice(-14).join('')}`;
};

function sized(node) {
  const lines = [clipped(node.label) + (node.more ? '  ⊕' : ''), ...(node.note ? [clipped(node.note)] : [])];
  const widest = Math.max(...lines.map((line) => ruler.measureText(line).width));
  const width = node.kind === 'operation' ? widest * 0.88 + 18 : widest + 18;
  return { ...node, text: lines.join('\n'), width, height: 12 + 16 * lines.length };
}

function sheet(element) {
  // A custom property may hold a function that only the browser can resolve.
  const [ink, muted, paper, accent, tint, bad] = ['ink', 'muted', 'paper', 'accent', 'tint', 'bad'].map((name) => {
    element.style.color = `var(--graph-${name})`;
    return getComputedStyle(element).color;
  });
  const rules = {
    node: {
      label: 'data(text)', width: 'data(width)', height: 'data(height)', shape: 'round-rectangle', color: ink,
      'font-family': 'system-ui, sans-serif', 'font-size': 13, 'line-height': 1.2, 'text-wrap': 'wrap',
      'text-valign': 'center', 'background-color': paper, 'border-color': muted, 'border-width': 1,
      'min-zoomed-font-size': 4,
    },
    'node[kind = "operation"]': { 'background-color': tint, 'border-width': 0, 'corner-radius': 14, 'font-size': 12 },
    'node[kind = "source"]': { shape: 'cut-rectangle' },
    'node[kind = "outside"]': { 'border-style': 'dashed', color: muted },
    'node[?root]': { 'border-color': accent, 'border-width': 2.5, 'font-weight': 600 },
    'node[?failed]': { 'border-color': bad, 'border-width': 2, color: bad },
    edge: {
      width: 1.2, 'line-color': muted, 'target-arrow-color': muted, 'target-arrow-shape': 'triangle',
      'arrow-scale': 0.8, 'curve-style': 'bezier', color: muted, 'font-size': 11,
      'font-family': 'system-ui, sans-serif', 'text-background-color': paper, 'text-background-opacity': 1,
      'text-background-padding': 2,
    },
    'edge.ahead': { 'source-endpoint': '50% 0', 'target-endpoint': '-50% 0' },
    'edge[label]': { label: 'data(label)' },
    'edge[?dashed]': { 'line-style': 'dashed', 'target-arrow-fill': 'hollow' },
    'edge[?failed]': { 'line-color': bad, 'target-arrow-color': bad, 'line-style': 'dashed' },
    '.chosen': { 'underlay-color': accent, 'underlay-opacity': 0.25, 'underlay-padding': 5 },
    '.aside': { opacity: 0.35 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}

export class Diagram {
  constructor(figure) {
    this.canvas = figure.querySelector('.canvas');
    figure.hidden = false;
    this.cy = cytoscape({
      container: this.canvas, style: sheet(this.canvas), minZoom: 0.05, maxZoom: 2,
      boxSelectionEnabled: false, autounselectify: true,
    });
    figure.diagram = this;
    this.draw(JSON.parse(figure.dataset.graph));
    this.home();
    this.cy.on('mouseover', 'node', ({ target }) => {
      this.canvas.title = target.data('title') || target.data('label');
      this.canvas.classList.add('pointing');
    });
    this.cy.on('mouseout', 'node', () => {
      this.canvas.title = '';
      this.canvas.classList.remove('pointing');
    });
    const restyle = () => this.cy.style(sheet(this.canvas));
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', restyle);
    new MutationObserver(restyle).observe(document.documentElement, { attributes: true });
    this.listen(figure);
  }

  listen(figure) {
    const pan = (x, y) => () => this.cy.panBy({ x, y });
    const actions = {
      '+': () => this.zoom(1.25), '-': () => this.zoom(0.8), 0: () => this.fit(),
      ArrowLeft: pan(80, 0), ArrowRight: pan(-80, 0), ArrowUp: pan(0, 80), ArrowDown: pan(0, -80),
    };
    for (const button of figure.querySelectorAll('[data-key]')) button.onclick = actions[button.dataset.key];
    this.canvas.addEventListener('keydown', (event) => {
      if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      actions[event.key]();
    });
    // A plain wheel scrolls the page; with Ctrl, or as a pinch, it zooms.
    figure.addEventListener('wheel', (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), true);
  }

  // The node named `steady` stays where it is on the screen.
  draw({ nodes, edges }, steady = '') {
    const { cy } = this;
    const before = cy.$id(steady).renderedPosition();
    cy.elements().remove();
    cy.add([...nodes.map(sized), ...edges].map((data) => ({ data })));
    const labelled = edges.some((edge) => edge.label);
    // Labels need room beside their arrows, and the many arrows of a hub need room to fan out.
    const spacing = labelled
      ? { rankDir: 'TB', nodeSep: 56, edgeSep: 70, rankSep: 52, useDagreEdgeControlPoints: true, automaticDagreEdgeStyle: true }
      : { rankDir: 'LR', nodeSep: 14, edgeSep: 6, rankSep: Math.min(26 + 5 * cy.nodes().maxDegree(), 150) };
    const arrange = (options) => cy.layout({ name: 'dagre', fit: false, ...spacing, ...options }).run();
    arrange({});
    if (labelled && cy.nodes().boundingBox().w > cy.width()) arrange({ rankDir: 'LR', nodeSep: 18, edgeSep: 22, rankSep: 170 });
    if (!labelled) cy.edges().filter((e) => e.source().position('x') < e.target().position('x')).addClass('ahead');
    const after = cy.$id(steady).renderedPosition();
    if (before && after) cy.panBy({ x: before.x - after.x, y: before.y - after.y });
    this.canvas.style.setProperty('--needed', `${cy.elements().boundingBox().h + 4 * MARGIN}px`);
    cy.resize();
  }

  fit() {
    this.cy.fit(MARGIN);
    if (this.cy.zoom() > 1.1) this.cy.zoom(1.1).center();
  }

  // All of a small graph; of a large one, as much as can be read.
  home() {
    this.fit();
    if (this.cy.zoom() >= READABLE) return;
    const root = this.cy.$('[?root]');
    this.cy.zoom(READABLE).center(root.length ? root : this.cy.nodes().min((node) => node.position('x')).ele);
    this.fill();
  }

  // Pans so that no room is left empty on one side while the graph overflows the other.
  fill() {
    const { cy } = this;
    const box = cy.elements().renderedBoundingBox();
    const shift = (low, high, room) => {
      if (high - low + 2 * MARGIN <= room) return (room - low - high) / 2;
      return Math.min(0, MARGIN - low) + Math.max(0, room - MARGIN - high);
    };
    cy.panBy({ x: shift(box.x1, box.x2, cy.width()), y: shift(box.y1, box.y2, cy.height()) });
  }

  reveal(elements) {
    const { cy } = this;
    const box = elements.renderedBoundingBox();
    if (box.x1 >= 0 && box.y1 >= 0 && box.x2 <= cy.width() && box.y2 <= cy.height() && cy.zoom() >= READABLE) return;
    cy.zoom(Math.max(cy.zoom(), READABLE)).center(elements);
    this.fill();
  }

  zoom(factor) {
    const { cy } = this;
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }

  // Dims all that neither leads to the node nor follows from it.
  choose(node) {
    this.cy.elements().removeClass('chosen aside');
    if (!node?.length) return;
    node.addClass('chosen');
    this.cy.elements().not(node.union(node.predecessors()).union(node.successors())).addClass('aside');
  }
}

for (const figure of document.querySelectorAll('.diagram:not(#lineage-graph)')) {
  new Diagram(figure).cy.on('tap', 'node[href]', ({ target }) => location.assign(target.data('href')));
}
