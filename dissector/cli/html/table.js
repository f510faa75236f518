"use strict";

// Sorts a table by the column whose heading is clicked: numbers largest first, then the other way.
function sortBy(heading) {
  const table = heading.closest("table");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : heading.classList.contains("n");
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const collator = new Intl.Collator("en", {numeric: true});
  const compare = (a, b) => "v" in a.dataset ? a.dataset.v - b.dataset.v : collator.compare(a.textContent, b.textContent);
  const column = heading.cellIndex;
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => compare(a.cells[column], b.cells[column]) * (descending ? -1 : 1));
  table.tBodies[0].append(...rows);
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));

