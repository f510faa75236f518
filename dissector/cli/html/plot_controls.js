// What the reader can do with a plot: step through its events and packets, zoom, and point at a mark.

// Single packets that are shown on each side of an event.
const PACKETS_AROUND = 25;

class Controls {
  constructor(figure) {
    const source = figure.querySelector("script");
    this.figure = figure;
    const tools = add(figure, "div", {class: "tools"});
    const svg = add(figure, "svg", {class: "plot", tabindex: 0, role: "img", "aria-label": figure.firstChild.textContent});
    this.status = add(figure, "p", {class: "status", "aria-live": "polite"});
    this.tip = add(figure, "div", {class: "tip", hidden: ""});
    source.after(tools, this.status, svg);
    this.plot = new Plot(svg, JSON.parse(source.textContent));
    this.events = this.findEvents();
    this.plot.addLegend(tools);
    this.addButtons(add(tools, "div"));
    this.listenToPointer(svg);
    svg.onkeydown = event => this.onKey(event);
    this.showAll();
  }

  // A timeout is told by its wait, and a gap by the NAK that it drew.
  findEvents() {
    const {marks, waits, pauses} = this.plot;
    const timeouts = waits.filter(wait => wait.kind === "timeout");
    const drewNak = new Set(marks.filter(mark => mark.kind === LOST_BEFORE).map(mark => mark.from));
    const isToldElsewhere = mark => mark.kind === PSN_GAP ? drewNak.has(mark.from)
      : mark.kind === TIMEOUT && timeouts.some(wait => wait.from <= mark.from && mark.to <= wait.to);
    return marks.filter(mark => mark.kind >= TIMEOUT && mark.kind <= PSN_GAP && !isToldElsewhere(mark))
      .concat(waits.filter(wait => wait.kind !== "receiver_not_ready"), pauses).sort((a, b) => a.from - b.from);
  }

  addButtons(parent) {
    const button = (text, onclick) => Object.assign(add(parent, "button", {}, text), {onclick});
    if (this.events.length) {
      button("Previous event", () => this.stepEvent(-1));
      button("Next event", () => this.stepEvent(1));
    }
    button("Zoom in", () => this.zoom(0.5));
    button("Zoom out", () => this.zoom(2));
    button("Show all", () => this.showAll());
  }

  showAll() {
    this.eventIndex = -1;
    this.plot.chosen = null;
    const count = this.events.length;
    this.status.textContent = count ? `${grouped(count)} ${count === 1 ? "event" : "events"}.` : "No loss, wait or pause.";
    this.plot.show(this.plot.start, this.plot.end);
  }

  zoom(factor) {
    const {from, to, chosen} = this.plot, half = (to - from) * factor / 2;
    const middle = chosen && chosen.from >= from && chosen.from <= to ? chosen.from : (from + to) / 2;
    this.plot.show(middle - half, middle + half);
  }

  stepEvent(step) {
    const wanted = this.eventIndex + step, index = clamp(wanted, 0, this.events.length - 1);
    const isPastEnd = index !== wanted && index === this.eventIndex;
    this.showEvent(index, isPastEnd ? `There is no ${step > 0 ? "later" : "earlier"} event. ` : "");
  }

  showEventWith(frames) {
    const index = this.events.findIndex(event => frames.includes(event.frame));
    if (index >= 0) this.showEvent(index); else this.showAll();
  }

  showEvent(index, remark = "") {
    const event = this.events[index], {marks} = this.plot;
    const lost = event.kind === NAK_SEQ && event.count === 1 ? marks.findLast(
      mark => (mark.kind === LOST_AFTER || mark.kind === LOST_BEFORE) && mark.psn === event.psn && mark.from <= event.from) : null;
    const resent = event.kind === NAK_SEQ ? marks.find(mark => mark.kind === RESENT && mark.from >= event.from) : null;
    this.eventIndex = index;
    this.tell(`${remark}Event ${grouped(index + 1)} of ${grouped(this.events.length)}: `, event, lost);
    this.plot.show(...this.around((lost ?? event).from, Math.max(event.to, resent?.from ?? 0)));
  }

  // Widens a time by the single packets before and after it.
  around(from, to) {
    const {marks} = this.plot;
    const singles = list => {
      const near = list.slice(0, PACKETS_AROUND), run = near.findIndex(mark => mark.count > 1);
      return (run < 0 ? near : near.slice(0, run)).map(mark => mark.from);
    };
    const room = (to - from) / 10;
    return [Math.min(from - room, ...singles(marks.filter(mark => mark.from < from).reverse())),
            Math.max(to + room, ...singles(marks.filter(mark => mark.from > to)))];
  }

  stepPacket(step) {
    const {marks, chosen, from, to} = this.plot;
    const at = marks.indexOf(chosen), first = marks.findIndex(mark => mark.to >= (chosen?.from ?? from));
    const mark = marks[clamp(at < 0 ? first : at + step, 0, marks.length - 1)];
    this.tell("", mark);
    if (mark.from >= from && mark.from <= to) this.plot.draw();
    else this.plot.show(mark.from - (to - from) / 2, mark.from + (to - from) / 2);
  }

  // Chooses a mark, a wait or a pause, and says in words what it is.
  tell(lead, chosen, lost) {
    this.plot.chosen = chosen;
    const sentence = one => `${this.plot.describe(one).join(", ")}. `;
    this.status.textContent = lead + sentence(chosen) + (lost ? sentence(lost) : "");
    const frames = [lost?.frame, chosen.frame].filter(Boolean);
    if (frames.length) addCopyButton(add(this.status, "code", {}, `frame.number in {${frames.join(", ")}}`));
  }

  onKey(event) {
    const action = {
      ArrowRight: () => this.stepPacket(1), ArrowLeft: () => this.stepPacket(-1),
      "+": () => this.zoom(0.5), "-": () => this.zoom(2),
    }[event.key];
    if (!action || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  listenToPointer(svg) {
    const {plot} = this;
    const pointAt = event => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const inside = x => clamp(x, LEFT, plot.right);
    let anchor = 0, selection = null;
    const stop = () => {
      selection?.remove();
      selection = null;
      this.tip.hidden = true;
    };
    svg.onpointerdown = event => {
      anchor = inside(pointAt(event).x);
      selection = add(svg, "rect", {class: "selection", y: PSN_PANEL.top, height: LATENCY_PANEL.bottom - PSN_PANEL.top});
      svg.setPointerCapture(event.pointerId);
    };
    svg.onpointermove = event => {
      const point = pointAt(event), x = inside(point.x);
      selection?.setAttribute("x", Math.min(anchor, x));
      selection?.setAttribute("width", Math.abs(anchor - x));
      this.showTip(selection ? null : plot.nearest(point), event);
    };
    svg.onpointerup = event => {
      if (!selection) return;
      const point = pointAt(event), x = inside(point.x), mark = plot.nearest(point);
      stop();
      if (Math.abs(x - anchor) > 4) {
        plot.show(plot.timeAt(Math.min(x, anchor)), plot.timeAt(Math.max(x, anchor)));
      } else if (mark) {
        this.tell("", mark);
        plot.draw();
      }
    };
    svg.onpointerleave = svg.onpointercancel = stop;
  }

  showTip(mark, event) {
    this.tip.hidden = !mark;
    if (!mark) return;
    this.tip.textContent = this.plot.describe(mark).join("\n");
    const box = this.figure.getBoundingClientRect();
    this.tip.style.left = `${Math.min(event.clientX - box.left + 14, box.width - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${event.clientY - box.top + 14}px`;
  }
}

const controls = new Map([...document.querySelectorAll("figure")].map(figure => [`#${figure.id}`, new Controls(figure)]));
for (const link of document.querySelectorAll("a[data-frames]")) {
  link.addEventListener("click", () => controls.get(link.hash)?.showEventWith(link.dataset.frames.split(",").map(Number)));
}

// The plots are drawn at the size that they have, so that their text keeps its own.
const A4_WIDTH = 700;
const drawAll = width => controls.forEach(({plot}) => plot.resize(width));
const drawForScreen = () => drawAll(document.querySelector("figure")?.clientWidth);
addEventListener("resize", () => matchMedia("print").matches || drawForScreen());
addEventListener("beforeprint", () => drawAll(A4_WIDTH));
addEventListener("afterprint", drawForScreen);
