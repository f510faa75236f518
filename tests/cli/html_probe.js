// Appended to a report: uses the page as a reader would, then replaces it with what was seen, as JSON.
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const button = (text, root = document) => all("button", root).find(one => one.textContent === text);
  const column = title => {
    const index = button(title).parentNode.cellIndex;
    return all("#connections tbody tr").map(row => row.cells[index].textContent);
  };
  const click = title => {
    button(title).click();
    return column(title);
  };

  const widthOf = element => element.getBoundingClientRect().width;

  const probePlot = figure => {
    const svg = figure.querySelector(".plot");
    const labels = () => all("text", svg).map(text => text.textContent).join();
    const seen = {
      keys: all(".tools span", figure).map(key => key.textContent),
      drawn: all("[data-kind]", svg).filter(path => path.getTotalLength() > 0).map(path => path.dataset.kind),
      broken: /NaN|Infinity|undefined/.test(svg.innerHTML),
    };
    const whole = labels();
    button("Next event", figure)?.click();
    seen.zooms = labels() !== whole;
    const nak = svg.querySelector('[data-kind="Sequence NAK"]');
    if (nak) {
      const {x, y} = nak.getPointAtLength(0).matrixTransform(nak.getScreenCTM());
      svg.dispatchEvent(new PointerEvent("pointermove", {clientX: x, clientY: y + 4}));
      seen.tip = figure.querySelector(".tip").textContent;
    }
    button("Show all", figure).click();
    seen.returns = labels() === whole;
    return seen;
  };

  const seen = {
    title: document.title,
    headline: document.querySelector("h1").textContent,
    findings: all("article h3").map(heading => heading.textContent),
    foreign: all("img, iframe, link, [src]").length + all("a").filter(link => !document.querySelector(link.hash)).length,
    plots: all("figure").map(probePlot),
    dots: all("#latency circle").map(dot => ({y: dot.getBoundingClientRect().y, title: dot.textContent})),
    bars: all(".bar").map(bar => all("i", bar).map(part => ({part: part.className, width: widthOf(part) / widthOf(bar)}))),
    lanes: all(".lane").map(lane => ({
      host: lane.querySelector("text").textContent,
      late: all(".late", lane).length,
      width: widthOf(lane.querySelector(".sending")) / widthOf(lane.ownerSVGElement),
    })),
    naks: [click("NAKs"), click("NAKs")].map(cells => cells.map(Number)),
  };
  const escaped = JSON.stringify(seen).replace(/[<>&]/g, c => `\\u00${c.charCodeAt(0).toString(16)}`);
  document.documentElement.textContent = `\nSEEN ${escaped}\n`;
}
