// What the whole page does: sorting, copying and printing.
"use strict";

function add(parent, name, attributes = {}, text = "") {
  const isSvg = name === "svg" || parent instanceof SVGElement;
  const child = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) child.setAttribute(key, value);
  child.textContent = text;
  return parent.appendChild(child);
}

// Sorts a table by the column whose heading is clicked: numbers largest first, then the other way.
function sortBy(heading) {
  const table = heading.closest("table");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : heading.classList.contains("n");
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const collator = new Intl.Collator("en", {numeric: true});
  // The collator knows only decimal numbers.
  const text = cell => cell.textContent.replace(/0x[0-9a-f]+/g, Number);
  const compare = (a, b) => "v" in a.dataset ? a.dataset.v - b.dataset.v : collator.compare(text(a), text(b));
  const column = heading.cellIndex;
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (descending ? -1 : 1));
  table.tBodies[0].append(...rows);
}

function addCopyButton(code) {
  const button = add(code.parentNode, "button", {class: "copy"}, "Copy");
  code.after(button);
  button.onclick = () => navigator.clipboard.writeText(code.textContent).then(
    () => { button.textContent = "Copied"; }, () => { button.textContent = "The browser refused to copy"; });
  button.onblur = () => { button.textContent = "Copy"; };
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const code of document.querySelectorAll("section code")) addCopyButton(code);
for (const link of document.querySelectorAll("td:first-child a")) {
  link.closest("tr").addEventListener("click", event => {
    if (event.target !== link && getSelection().isCollapsed) link.click();
  });
}
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
});

