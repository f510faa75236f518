// Draws each figure's data (plot_data() in plots.cpp): PSN, goodput and ACK latency over one time axis.

// In the order of MarkKind. A shape is a path around its point.
const KINDS = [
  {name: "Data", colour: "#1f62b0", shape: "m0,-3v6", width: 2},
  {name: "Acknowledged", colour: "#1b8a4b", shape: "m-6,3h6v-6h6", width: 1.5},
  {name: "Resent", colour: "#d1262b", shape: "m0,-3v6", width: 2},
  {name: "Timeout", colour: "#111", shape: "m-6,0a6,6 0 1 0 12,0a6,6 0 1 0 -12,0", width: 1.5},
  {name: "Sequence NAK", colour: "#e07b00", shape: "m0,-5l5,9h-10z", filled: true},
  {name: "RNR NAK", colour: "#8a3ec2", shape: "m0,-6l5,6l-5,6l-5,-6z", filled: true},
  {name: "Fatal NAK", colour: "#9c0d12", shape: "m-6,-6l12,12m0,-12l-12,12", width: 3},
  {name: "PSN gap", colour: "#7a5200", shape: "m-4,-4h8v8h-8z", width: 1.5},
  {name: "CNP", colour: "#c2288f", shape: "m0,4l4,-8h-8z", filled: true, lane: 0},
  {name: "ECN mark", colour: "#0b8f9c", shape: "m0,-4v8", width: 1.5, lane: 1},
  {name: "Other flag", colour: "#5c6875", shape: "m-4,0h8m-4,-4v8", width: 1.5},
];
const DATA = 0, ACK = 1, TIMEOUT = 3, PSN_GAP = 7;
const WIDTH = 1200, HEIGHT = 580, LEFT = 78, RIGHT = 1188;
const PSN_PANEL = {top: 22, bottom: 340}, GOODPUT_PANEL = {top: 366, bottom: 436}, LATENCY_PANEL = {top: 462, bottom: 532};
// Marks that have no PSN lie in lanes along the top of the PSN panel.
const LANE_HEIGHT = 11, LANES = 3;
const TIME_UNITS = ["ns", "\u00b5s", "ms", "s"], RATE_UNITS = ["b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"];

function add(parent, name, attributes = {}, text = "") {
  const isSvg = name === "svg" || parent instanceof SVGElement;
  const child = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) child.setAttribute(key, value);
  child.textContent = text;
  return parent.appendChild(child);
}

const grouped = number => number.toLocaleString("en");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const unitOf = (value, units) => clamp(Math.floor(Math.log10(Math.max(value, 1)) / 3), 0, units.length - 1);

function quantity(value, units) {
  const unit = unitOf(value, units);
  return value === 0 ? "0" : `${+(value / 1000 ** unit).toPrecision(3)} ${units[unit]}`;
}

// About `count` round whole numbers from `low` to `high`.
function ticks(low, high, count) {
  const rough = Math.max((high - low) / count, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => power * factor >= rough);
  const first = Math.ceil(low / step);
  const length = clamp(Math.floor(high / step) - first + 1, 0, count + 1);
  return {step, values: Array.from({length}, (_, i) => (first + i) * step || 0)};
}

function addPath(parent, kind, d) {
  const paint = kind.filled ? {fill: kind.colour, stroke: "#fff", "stroke-width": 0.6}
                            : {fill: "none", stroke: kind.colour, "stroke-width": kind.width};
  if (d) add(parent, "path", {d, "data-kind": kind.name, ...paint});
}

class Plot {
  constructor(figure) {
    const source = figure.querySelector("script");
    const data = JSON.parse(source.textContent);
    Object.assign(this, data, {figure, end: data.start + data.duration});
    this.marks = data.marks.map(([kind, frame, time, psn, count = 1, span = 0, rise = 0]) => (
      {kind, frame, count, from: data.start + time, to: data.start + time + span, psn, lastPsn: psn + rise}));
    this.waits = data.waits.map(wait => wait.map(time => data.start + time));
    this.faults = this.marks.filter(mark => mark.kind > ACK && mark.kind <= PSN_GAP);
    this.tools = add(figure, "div", {class: "tools"});
    this.svg = add(figure, "svg", {class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img"});
    this.tip = add(figure, "div", {class: "tip", hidden: ""});
    source.after(this.tools, this.svg);
    this.addTools();
    this.listen();
    this.showAll();
  }

  addTools() {
    const addKey = (text, draw) => {
      const key = add(this.tools, "span");
      draw(add(key, "svg", {width: 14, height: 14}));
      key.append(text);
    };
    KINDS.forEach((kind, index) => {
      const count = this.marks.reduce((sum, mark) => sum + (mark.kind === index ? mark.count : 0), 0);
      const text = index > ACK ? `${kind.name} (${grouped(count)})` : kind.name;
      if (count > 0) addKey(text, svg => addPath(svg, kind, `M7,7${kind.shape}`));
    });
    if (this.waits.length) addKey("Longest wait", svg => add(svg, "rect", {class: "wait", width: 14, height: 14}));
    const buttons = add(this.tools, "div");
    if (this.faults.length) add(buttons, "button", {}, "Next event").onclick = () => this.showNextEvent();
    add(buttons, "button", {}, "Zoom out").onclick = () => this.show(2 * this.from - this.to, 2 * this.to - this.from);
    add(buttons, "button", {}, "Show all").onclick = () => this.showAll();
  }

  showAll() {
    this.shownUntil = -1;
    this.show(this.start, this.end);
  }

  // Frames the next fault with the packets on either side of it.
  showNextEvent() {
    const fault = this.faults.find(mark => mark.from > this.shownUntil) ?? this.faults[0];
    const index = this.marks.indexOf(fault);
    const timeAt = offset => this.marks[clamp(index + offset, 0, this.marks.length - 1)].from;
    this.shownUntil = timeAt(38);
    this.show(timeAt(-38), this.shownUntil);
  }

  show(from, to) {
    from = Math.max(from, this.start);
    to = Math.min(to, this.end);
    const margin = Math.max((to - from) * 0.015, 10);
    this.from = from - margin;
    this.to = to + margin;
    this.svg.replaceChildren();
    this.drawTimeAxis();
    this.drawPsns();
    this.drawGoodput();
    this.drawLatency();
  }

  x(time) { return +(LEFT + (time - this.from) / (this.to - this.from) * (RIGHT - LEFT)).toFixed(1); }
  timeAt(x) { return this.from + (x - LEFT) / (RIGHT - LEFT) * (this.to - this.from); }

  drawTimeAxis() {
    const {step, values} = ticks(this.from, this.to, 10);
    const unit = unitOf(this.to, TIME_UNITS);
    const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(step)));
    for (const time of values) {
      const x = this.x(time);
      for (const {top, bottom} of [PSN_PANEL, GOODPUT_PANEL, LATENCY_PANEL]) {
        add(this.svg, "line", {class: "grid", x1: x, x2: x, y1: top, y2: bottom});
      }
      const place = {x, y: LATENCY_PANEL.bottom + 17, "text-anchor": x > WIDTH - 40 ? "end" : "middle"};
      add(this.svg, "text", place, (time / 1000 ** unit).toFixed(decimals));
    }
    add(this.svg, "text", {x: (LEFT + RIGHT) / 2, y: HEIGHT - 10, "text-anchor": "middle"},
        `Time since the start of the capture (${TIME_UNITS[unit]})`);
  }

  // Draws a panel's frame and labels, and returns a layer that is clipped to it.
  panel({top, bottom}, title, labels) {
    add(this.svg, "text", {class: "title", x: LEFT, y: top - 7}, title);
    for (const [y, text] of labels) {
      add(this.svg, "line", {class: "grid", x1: LEFT, x2: RIGHT, y1: y, y2: y});
      add(this.svg, "text", {x: LEFT - 6, y: y + 4, "text-anchor": "end"}, text);
    }
    const box = {x: LEFT, y: top, width: RIGHT - LEFT, height: bottom - top};
    add(this.svg, "rect", {class: "frame", ...box});
    const layer = add(this.svg, "svg", {...box, viewBox: Object.values(box).join(" ")});
    for (const [from, to] of this.waits) {
      const left = clamp(this.x(from), 0, WIDTH), right = clamp(this.x(to), 0, WIDTH);
      add(layer, "rect", {class: "wait", ...box, x: left, width: Math.max(right - left, 2)});
    }
    return layer;
  }

  drawPsns() {
    this.visible = this.marks.filter(mark => mark.to >= this.from && mark.from <= this.to);
    const acks = this.marks.filter(mark => mark.kind === ACK);
    const acknowledged = acks.reduce((psn, mark) => mark.to < this.from ? Math.max(psn, mark.lastPsn) : psn, -1);
    const psns = this.visible.flatMap(mark => [mark.psn, mark.lastPsn]).concat(acknowledged).filter(psn => psn >= 0);
    const low = psns.length ? Math.min(...psns) : 0, high = Math.max(low + 4, ...psns);
    const hasLanes = this.visible.some(mark => mark.psn < 0 || "lane" in KINDS[mark.kind]);
    const top = PSN_PANEL.top + 12 + (hasLanes ? LANES * LANE_HEIGHT : 0), bottom = PSN_PANEL.bottom - 12;
    this.y = psn => +(bottom - (psn - low) / (high - low) * (bottom - top)).toFixed(1);
    const layer = this.panel(PSN_PANEL, `PSN, counted from ${grouped(this.basePsn)}`,
                             ticks(low, high, 7).values.map(psn => [this.y(psn), grouped(psn)]));
    addPath(layer, KINDS[ACK], this.ackLine(acknowledged));
    KINDS.forEach((kind, index) => {
      if (index === ACK) return;
      addPath(layer, kind, this.visible.filter(mark => mark.kind === index).map(mark => this.outline(mark)).join(""));
    });
  }

  // A staircase that never falls, and runs on to the last packet.
  ackLine(level) {
    let path = level < 0 ? "" : `M${LEFT},${this.y(level)}`;
    for (const mark of this.visible) {
      if (mark.kind !== ACK || mark.lastPsn <= level) continue;
      const y = this.y(Math.max(mark.psn, level));
      path += path ? `H${this.x(mark.from)}V${y}` : `M${this.x(mark.from)},${y}`;
      level = mark.lastPsn;
      if (mark.count > 1) path += `L${this.x(mark.to)},${this.y(level)}`;
    }
    return path && `${path}H${Math.min(this.x(this.end), RIGHT)}`;
  }

  // Where a mark begins and ends.
  ends(mark) {
    const lane = KINDS[mark.kind].lane ?? (mark.psn < 0 ? LANES - 1 : null);
    const y = psn => lane === null ? this.y(psn) : PSN_PANEL.top + 8 + lane * LANE_HEIGHT;
    return [[this.x(mark.from), y(mark.psn)], [this.x(mark.to), y(mark.lastPsn)]];
  }

  outline(mark) {
    const [first, last] = this.ends(mark), {shape} = KINDS[mark.kind];
    if (mark.count === 1) return `M${first}${shape}`;
    return `M${first}${shape}M${last}${shape}` + (mark.kind === DATA ? `M${first}L${last}` : "");
  }

  // The slices in view, each with its left and right edge.
  slicesInView() {
    const length = this.duration / this.slices.length;
    return this.slices.map(([bytes, fastest, slowest], i) => ({
      left: Math.max(this.x(this.start + i * length), LEFT), right: Math.min(this.x(this.start + (i + 1) * length), RIGHT),
      rate: bytes * 8e9 / length, fastest, slowest,
    })).filter(slice => slice.right > slice.left);
  }

  drawGoodput() {
    const slices = this.slicesInView(), {top, bottom} = GOODPUT_PANEL;
    const peak = Math.max(1, ...slices.map(slice => slice.rate));
    const y = rate => bottom - rate / peak * (bottom - top - 6);
    const layer = this.panel(GOODPUT_PANEL, `Goodput, over ${quantity(this.duration / this.slices.length, TIME_UNITS)}`,
                             ticks(0, peak, 3).values.map(rate => [y(rate), quantity(rate, RATE_UNITS)]));
    const d = slices.map(({left, right, rate}) => `M${left},${bottom}V${y(rate)}H${right}V${bottom}z`).join("");
    add(layer, "path", {d, fill: KINDS[DATA].colour, opacity: 0.45});
  }

  drawLatency() {
    const slices = this.slicesInView().filter(slice => slice.slowest >= 0), {top, bottom} = LATENCY_PANEL;
    const peak = Math.max(1, ...slices.map(slice => slice.slowest));
    const y = latency => bottom - latency / peak * (bottom - top - 6);
    const labels = ticks(0, peak, 3).values.map(latency => [y(latency), quantity(latency, TIME_UNITS)]);
    const layer = slices.length ? this.panel(LATENCY_PANEL, "ACK latency, lowest to highest", labels)
                                : this.panel(LATENCY_PANEL, "ACK latency: none measured", []);
    const d = slices.map(({left, right, fastest, slowest}) =>
      `M${left},${y(fastest) + 1}V${y(slowest) - 1}H${right}V${y(fastest) + 1}z`).join("");
    add(layer, "path", {d, fill: KINDS[ACK].colour, opacity: 0.6});
  }

  listen() {
    const pointAt = event => new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    let anchor = 0, selection = null;
    this.svg.onpointerdown = event => {
      anchor = pointAt(event).x;
      selection = add(this.svg, "rect", {class: "selection", y: PSN_PANEL.top, height: LATENCY_PANEL.bottom - PSN_PANEL.top});
    };
    this.svg.onpointermove = event => {
      const point = pointAt(event);
      selection?.setAttribute("x", Math.min(anchor, point.x));
      selection?.setAttribute("width", Math.abs(anchor - point.x));
      this.describe(selection ? null : this.nearest(point), event);
    };
    this.svg.onpointerup = this.svg.onpointerleave = event => {
      const {x} = pointAt(event);
      if (selection && Math.abs(x - anchor) > 4) this.show(this.timeAt(Math.min(x, anchor)), this.timeAt(Math.max(x, anchor)));
      selection?.remove();
      selection = null;
      this.tip.hidden = true;
    };
  }

  // An event wins over the plain packets around it.
  nearest(point) {
    let best = null, least = 14;
    for (const mark of this.visible) {
      const away = Math.min(...this.ends(mark).map(([x, y]) => Math.hypot(x - point.x, y - point.y)));
      const distance = away + (mark.kind >= TIMEOUT ? 0 : 4);
      if (distance < least) [best, least] = [mark, distance];
    }
    return best;
  }

  describe(mark, event) {
    this.tip.hidden = !mark;
    if (!mark) return;
    const wire = psn => (this.basePsn + psn) % 2 ** 24;
    const frames = mark.count === 1 ? `frame ${mark.frame}` : `${grouped(mark.count)} packets from frame ${mark.frame}`;
    const psns = mark.psn < 0 ? "" : `\nPSN ${wire(mark.psn)}` + (mark.lastPsn > mark.psn ? ` to ${wire(mark.lastPsn)}` : "");
    this.tip.textContent = `${KINDS[mark.kind].name}: ${frames}${psns}\nat ${(mark.from / 1e9).toFixed(9)} s`;
    const box = this.figure.getBoundingClientRect();
    this.tip.style.left = `${Math.min(event.clientX - box.left + 14, box.width - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${event.clientY - box.top + 14}px`;
  }
}

for (const figure of document.querySelectorAll("figure")) new Plot(figure);
