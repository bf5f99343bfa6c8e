// Sorts, filters and pages each table. Only visible rows are in the document, for speed.
"use strict";

const FIRST_ROWS = 20;
const MORE_ROWS = 200;
const FILTER_FROM = 8;
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Cells with no value come last in both directions.
function sorted(rows, column, numeric, sign) {
  const key = ({ cells }) => (numeric ? cells[column].dataset.n : cells[column].textContent.trim()) || null;
  const order = numeric ? (a, b) => a - b : collator.compare;
  return rows
    .map((row) => [key(row.node), row])
    .sort(([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : sign * order(a, b)))
    .map(([, row]) => row);
}

function makeInteractive(box) {
  const body = box.querySelector("tbody");
  const heads = [...box.querySelectorAll("th")];
  const textOf = (node) => Array.from(node.cells, (cell) => cell.textContent).join(" ").toLowerCase();
  let rows = Array.from(body.rows, (node) => ({ node, text: textOf(node) }));
  let limit = FIRST_ROWS;

  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${box.dataset.name}` });
  const count = element("output");
  const more = element("button", { className: "more", textContent: "Show more" });

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = rows.filter(({ text }) => words.every((word) => text.includes(word)));
    const shown = matching.slice(0, limit);
    for (const { node } of shown) {
      heads.forEach((head, column) => (node.cells[column].dataset.label = head.textContent)); // For narrow screens.
    }
    body.replaceChildren(...shown.map(({ node }) => node));
    count.value = `${shown.length.toLocaleString("en")} of ${matching.length.toLocaleString("en")} rows`;
    more.hidden = shown.length === matching.length;
  }

  function sortBy(head, column) {
    const ascending = head.ariaSort !== "ascending";
    for (const each of heads) each.ariaSort = null;
    head.ariaSort = ascending ? "ascending" : "descending";
    rows = sorted(rows, column, head.classList.contains("n"), ascending ? 1 : -1);
    show();
  }

  heads.forEach((head, column) => {
    head.replaceChildren(element("button", { textContent: head.textContent, onclick: () => sortBy(head, column) }));
  });
  box.classList.add("live");
  filter.oninput = show;
  more.onclick = () => {
    limit += MORE_ROWS;
    show();
  };
  if (rows.length >= FILTER_FROM) {
    const tools = element("div", { className: "tools" });
    tools.append(filter, count);
    box.prepend(tools);
    box.querySelector(".scroll").after(more);
  }
  show();
}

document.querySelectorAll(".table").forEach(makeInteractive);
