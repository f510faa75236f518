// Draws one figure's data (plot_data() in plots.cpp): PSN, goodput and ACK latency over one time axis.

// In the order of MarkKind. A shape is a path around its point, and a look is a colour in the style sheet.
const KINDS = [
  {name: "Data", look: "blue", shape: "m0,-3v6", width: 2},
  {name: "Acknowledged", look: "green", shape: "m-6,3h6v-6h6", width: 1.5},
  {name: "Resent", look: "red", shape: "m0,-3v6", width: 2},
  {name: "Timeout", look: "ink", shape: "m-6,0a6,6 0 1 0 12,0a6,6 0 1 0 -12,0", width: 1.5},
  {name: "Sequence NAK", look: "orange", shape: "m0,-5l5,9h-10z", filled: true},
  {name: "RNR NAK", look: "violet", shape: "m0,-6l5,6l-5,6l-5,-6z", filled: true},
  {name: "Fatal NAK", look: "red", shape: "m-6,-6h12v12h-12z", filled: true},
  {name: "PSN gap", look: "orange", shape: "m-4,-4h8v8h-8z", width: 1.5},
  {name: "CNP", look: "pink", shape: "m0,4l4,-8h-8z", filled: true, lane: 0},
  {name: "ECN mark", look: "teal", shape: "m0,-4v8", width: 1.5, lane: 1},
  {name: "Other flag", look: "faint", shape: "m-4,0h8m-4,-4v8", width: 1.5},
  {name: "Lost after the capture point", look: "red", shape: "m-6,-6l12,12m0,-12l-12,12", width: 2.5},
  {name: "Lost before the capture point", look: "pink", shape: "m-6,-6l12,12m0,-12l-12,12", width: 2.5},
];
const DATA = 0, ACK = 1, RESENT = 2, TIMEOUT = 3, NAK_SEQ = 4, PSN_GAP = 7, LOST_AFTER = 11, LOST_BEFORE = 12;
const HEIGHT = 580, LEFT = 70, RIGHT_MARGIN = 8, PIXELS_PER_TICK = 110, PIXELS_PER_LETTER = 6.5;
const PSN_PANEL = {top: 22, bottom: 340}, GOODPUT_PANEL = {top: 366, bottom: 436}, LATENCY_PANEL = {top: 462, bottom: 532};
// Marks that have no PSN lie in lanes along the top of the PSN panel.
const LANE_HEIGHT = 11, LANES = 3;
const TIME_UNITS = ["ns", "\u00b5s", "ms", "s"], RATE_UNITS = ["b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s"];

const grouped = number => number.toLocaleString("en");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const unitOf = (value, units) => clamp(Math.floor(Math.log10(Math.max(value, 1)) / 3), 0, units.length - 1);

function quantity(value, units, digits = 3) {
  const unit = unitOf(value, units);
  return value === 0 ? "0" : `${+(value / 1000 ** unit).toPrecision(digits)} ${units[unit]}`;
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
  const colour = `var(--${kind.look})`;
  const style = kind.filled ? `fill: ${colour}; stroke: var(--paper); stroke-width: 0.6`
                            : `fill: none; stroke: ${colour}; stroke-width: ${kind.width}`;
  if (d) add(parent, "path", {d, "data-kind": kind.name, style});
}

// Times count from the start of the capture. A band is a wait or a pause.
const PAUSES = JSON.parse(document.getElementById("pauses")?.textContent ?? "[]").map(([from, to, held, frame, atMost]) => {
  const length = `${atMost ? "at most " : ""}${quantity(held, TIME_UNITS)}`;
  const text = held < to - from ? `Pauses: ${length} in ${quantity(to - from, TIME_UNITS)}` : `Pause: ${length}`;
  return {look: "pause", from, to, frame, text};
});

class Plot {
  constructor(svg, data) {
    Object.assign(this, data, {svg, chosen: null, width: svg.parentNode.clientWidth});
    this.lastPacket = data.start + data.duration;
    this.marks = data.marks.map(([kind, frame, time, psn, count = 1, span = 0, rise = 0]) => (
      {kind, frame, count, from: data.start + time, to: data.start + time + span, psn, lastPsn: psn + rise}));
    this.waits = data.waits.map(([kind, title, from, to, frame]) => (
      {look: "wait", kind, from, to, frame, text: `${title}: ${quantity(to - from, TIME_UNITS)}`}));
    // A pause may be why the packets end.
    const after = PAUSES.find(pause => pause.from > this.lastPacket && pause.from < this.lastPacket + data.duration);
    this.pauses = PAUSES.filter(pause => pause === after || (pause.to >= data.start && pause.from <= this.lastPacket));
    this.bands = [...this.pauses, ...this.waits];
    this.end = Math.max(this.lastPacket, ...this.bands.map(band => band.to));
  }

  get right() { return this.width - RIGHT_MARGIN; }

  addLegend(parent) {
    const addKey = (text, draw) => {
      const key = add(parent, "span");
      draw(add(key, "svg", {width: 14, height: 14}));
      key.append(text);
    };
    KINDS.forEach((kind, index) => {
      const count = this.marks.reduce((sum, mark) => sum + (mark.kind === index ? mark.count : 0), 0);
      const text = index > ACK ? `${kind.name} (${grouped(count)})` : kind.name;
      if (count > 0) addKey(text, svg => addPath(svg, kind, `M7,7${kind.shape}`));
    });
    if (this.waits.length) addKey("Wait", svg => add(svg, "rect", {class: "wait", width: 14, height: 14}));
    if (this.pauses.length) addKey("Pause, of any port", svg => add(svg, "rect", {class: "pause", width: 14, height: 14}));
  }

  // A mark or a band, as a few short phrases.
  describe(one) {
    const time = `${(one.from / 1e9).toFixed(9).replace(/000$/, "")} s`;
    if (one.text) return [one.text, `from ${time}`];
    const wire = psn => (this.basePsn + psn) % 2 ** 24;
    const frames = one.count > 1 ? `${grouped(one.count)} packets` + (one.frame ? ` from frame ${one.frame}` : "")
                                 : one.frame ? `frame ${one.frame}` : "not in the capture";
    const psns = one.psn < 0 ? [] : [`PSN ${wire(one.psn)}` + (one.lastPsn > one.psn ? ` to ${wire(one.lastPsn)}` : "")];
    return [`${KINDS[one.kind].name}: ${frames}`, ...psns, `at ${time}`];
  }

  resize(width) {
    if (width === this.width) return;
    this.width = width;
    this.draw();
  }

  show(from, to) {
    from = clamp(from, this.start, this.end);
    to = clamp(to, from, this.end);
    const margin = Math.max((to - from) * 0.015, 10);
    this.from = from - margin;
    this.to = to + margin;
    this.draw();
  }

  draw() {
    this.svg.setAttribute("viewBox", `0 0 ${this.width} ${HEIGHT}`);
    this.svg.replaceChildren();
    this.drawTimeAxis();
    this.drawPsns();
    this.drawGoodput();
    this.drawLatency();
  }

  x(time) { return +(LEFT + (time - this.from) / (this.to - this.from) * (this.right - LEFT)).toFixed(1); }
  timeAt(x) { return this.from + (x - LEFT) / (this.right - LEFT) * (this.to - this.from); }

  drawTimeAxis() {
    const {step, values} = ticks(this.from, this.to, Math.max(3, Math.floor(this.width / PIXELS_PER_TICK)));
    const unit = unitOf(this.to, TIME_UNITS);
    const decimals = Math.max(0, 3 * unit - Math.floor(Math.log10(step)));
    for (const time of values) {
      const x = this.x(time);
      for (const {top, bottom} of [PSN_PANEL, GOODPUT_PANEL, LATENCY_PANEL]) {
        add(this.svg, "line", {class: "grid", x1: x, x2: x, y1: top, y2: bottom});
      }
      const place = {x, y: LATENCY_PANEL.bottom + 17, "text-anchor": x > this.width - 40 ? "end" : "middle"};
      add(this.svg, "text", place, (time / 1000 ** unit).toFixed(decimals));
    }
    add(this.svg, "text", {x: (LEFT + this.right) / 2, y: HEIGHT - 10, "text-anchor": "middle"},
        `Time since the start of the capture (${TIME_UNITS[unit]})`);
  }

  // Draws a panel's frame and labels, and returns a layer that is clipped to it.
  panel({top, bottom}, title, labels) {
    add(this.svg, "text", {class: "title", x: LEFT, y: top - 7}, title);
    for (const [y, text] of labels) {
      add(this.svg, "line", {class: "grid", x1: LEFT, x2: this.right, y1: y, y2: y});
      add(this.svg, "text", {x: LEFT - 6, y: y + 4, "text-anchor": "end"}, text);
    }
    const box = {x: LEFT, y: top, width: this.right - LEFT, height: bottom - top};
    add(this.svg, "rect", {class: "frame", ...box});
    const layer = add(this.svg, "svg", {...box, viewBox: Object.values(box).join(" ")});
    for (const band of this.bandsInView()) {
      add(layer, "rect", {class: band.look, ...box, x: band.left, width: Math.max(band.right - band.left, 2)});
    }
return layer;
  }

  bandsInView() {
    return this.bands.filter(band => band.to >= this.from && band.from <= this.to).map(band => (
      {...band, left: Math.max(this.x(band.from), LEFT), right: Math.min(this.x(band.to), this.right)}));
  }

  // Along the foot of the PSN panel, the longest first, as far as they have room.
  labelBands(layer) {
    const taken = [];
    for (const band of this.bandsInView().sort((a, b) => (b.to - b.from) - (a.to - a.from))) {
      const text = `${band.text}, from ${quantity(band.from, TIME_UNITS, 4)}`, width = text.length * PIXELS_PER_LETTER;
      const x = Math.max(LEFT + 2, Math.min((band.left + band.right - width) / 2, this.right - width));
      if (taken.some(([left, right]) => x < right && x + width > left)) continue;
      taken.push([x, x + width]);
      add(layer, "text", {class: "band", x, y: PSN_PANEL.bottom - 6}, text);
    }
  }

  drawChosen(layer) {
    const {chosen} = this, {top, bottom} = PSN_PANEL;
    if (chosen?.text) {
      const x = Math.max(this.x(chosen.from), 0);
      add(layer, "rect", {class: "chosen", x, y: top + 1, width: clamp(this.x(chosen.to) - x, 2, this.width), height: bottom - top - 2});
    } else if (chosen) {
      const [[cx, cy]] = this.ends(chosen);
      add(layer, "circle", {class: "chosen", cx, cy, r: 12});
    }
  }

  drawPsns() {
    this.visible = this.marks.filter(mark => mark.to >= this.from && mark.from <= this.to);
    const acks = this.marks.filter(mark => mark.kind === ACK);
    const acknowledged = acks.reduce((psn, mark) => mark.to < this.from ? Math.max(psn, mark.lastPsn) : psn, -1);
    const psns = this.visible.flatMap(mark => [mark.psn, mark.lastPsn]).concat(acknowledged).filter(psn => psn >= 0);
    const low = psns.length ? Math.min(...psns) : 0, high = Math.max(low + 4, ...psns);
    const hasLanes = this.visible.some(mark => mark.psn < 0 || "lane" in KINDS[mark.kind]);
    const top = PSN_PANEL.top + 12 + (hasLanes ? LANES * LANE_HEIGHT : 0), bottom = PSN_PANEL.bottom - (this.bands.length ? 30 : 12);
    this.y = psn => +(bottom - (psn - low) / (high - low) * (bottom - top)).toFixed(1);
    const layer = this.panel(PSN_PANEL, `PSN, counted from ${grouped(this.basePsn)}`,
                             ticks(low, high, 7).values.map(psn => [this.y(psn), grouped(psn)]));
    addPath(layer, KINDS[ACK], this.ackLine(acknowledged));
    KINDS.forEach((kind, index) => {
      if (index === ACK) return;
      addPath(layer, kind, this.visible.filter(mark => mark.kind === index).map(mark => this.outline(mark)).join(""));
    });
    this.labelBands(layer);
    this.drawChosen(layer);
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
    return path && `${path}H${Math.min(this.x(this.lastPacket), this.right)}`;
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
      left: Math.max(this.x(this.start + i * length), LEFT), right: Math.min(this.x(this.start + (i + 1) * length), this.right),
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
    add(layer, "path", {d, class: "goodput"});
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
    add(layer, "path", {d, class: "latency"});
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
}

