// Sorts and filters tables, draws figures as they come into view, and copies commands.
"use strict";

const FILTER_FROM = 8;
const collator = new Intl.Collator("en", { numeric: true });
const isDark = matchMedia("(prefers-color-scheme: dark)");

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Every item stays in the document, where the browser's own find and print see it.
function addFilter(box, items, noun, textOf) {
  if (items.length < FILTER_FROM) return;
  const input = element("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${box.dataset.name}` });
  const count = element("output");
  const texts = items.map((item) => textOf(item).toLowerCase());
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    items.forEach((item, at) => (item.hidden = !words.every((word) => texts[at].includes(word))));
    const shown = items.filter((item) => !item.hidden).length;
    count.value = `${shown.toLocaleString("en")} of ${items.length.toLocaleString("en")} ${noun}`;
  };
  const tools = element("div", { className: "tools" });
  tools.append(input, count);
  box.prepend(tools);
  input.oninput();
}

// Numbers of one unit stay together, and cells with no value come last in both directions.
function sorted(rows, column, isNumeric, sign) {
  const keyOf = (cell) => ({
    unit: cell.dataset.unit || "",
    value: (isNumeric ? cell.dataset.n : cell.textContent.trim()) || null,
  });
  const order = isNumeric ? (a, b) => a - b : collator.compare;
  const compare = (a, b) =>
    (a.value === null) - (b.value === null) ||
    (a.value !== null && (collator.compare(a.unit, b.unit) || sign * order(a.value, b.value)));
  return rows.map((row) => ({ row, ...keyOf(row.cells[column]) })).sort(compare).map(({ row }) => row);
}

function setUpTable(box) {
  const body = box.querySelector("tbody");
  const heads = [...box.querySelectorAll("th")];
  const titles = heads.map((head) => head.textContent);
  for (const cell of body.querySelectorAll("td[data-n]")) {
    cell.dataset.label = titles[cell.cellIndex]; // For narrow screens.
  }
  heads.forEach((head, column) => {
    const onclick = () => {
      const ascending = head.ariaSort !== "ascending";
      for (const each of heads) each.ariaSort = null;
      head.ariaSort = ascending ? "ascending" : "descending";
      const rows = sorted([...body.rows], column, head.classList.contains("n"), ascending ? 1 : -1);
      body.replaceChildren();
      for (const row of rows) body.append(row);
    };
    head.replaceChildren(element("button", { textContent: titles[column], onclick }));
  });
  box.classList.add("live");
  addFilter(box, [...body.rows], "rows", (row) => Array.from(row.cells, (cell) => cell.textContent).join(" "));
}

async function draw(plot) {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(name).trim();
  const resolve = (key, value) =>
    typeof value === "string" && /^var\(--\w+\)$/.test(value) ? colour(value.slice(4, -1)) : value;
  const { data, layout } = JSON.parse(plot.previousElementSibling.textContent, resolve);
  const axis = { automargin: true, zeroline: false, gridcolor: colour("--band"), tickfont: { color: colour("--muted") } };
  const template = {
    layout: {
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("--ink") },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { l: 6, r: 14, t: 4, b: layout.xaxis?.visible === false ? 4 : 22 },
      hoverlabel: { bgcolor: colour("--paper"), bordercolor: colour("--muted"), font: { color: colour("--ink") } },
      hovermode: "closest",
      showlegend: false,
      dragmode: false,
      xaxis: axis,
      yaxis: axis,
    },
  };
  for (const trace of data) trace.hoverinfo ??= "text";
  // A finger must be able to scroll past a figure.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  const isNew = !plot.classList.contains("drawn");
  plot.classList.add("drawn");
  try {
    await Plotly.react(plot, data, { ...layout, template }, { displayModeBar: false, responsive: true, showTips: false });
    if (isNew) plot.on("plotly_click", ({ points }) => readOut(plot, points[0].hovertext));
  } catch {
    plot.nextElementSibling.textContent = "These values fit on no axis."; // Such as 1e308.
  }
}

// Unlike a tooltip, this stays and can be selected. The text is escaped, apart from its line breaks.
function readOut(plot, text) {
  const parsed = new DOMParser().parseFromString(text.replaceAll("<br>", " · "), "text/html");
  plot.nextElementSibling.textContent = parsed.body.textContent;
}

function setUpFigures() {
  const plots = [...document.querySelectorAll(".plot")];
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting && !target.classList.contains("drawn")) draw(target);
    }
  }, { rootMargin: "200px" });
  plots.forEach((plot) => observer.observe(plot));
  isDark.onchange = () => document.querySelectorAll(".plot.drawn").forEach(draw);
  onbeforeprint = () => plots.filter((plot) => !plot.closest("[hidden]")).forEach(draw);
  for (const box of document.querySelectorAll(".figures")) {
    addFilter(box, [...box.querySelectorAll("figure")], "figures", (figure) => figure.querySelector("figcaption").textContent);
  }
}

function addCopyButton(command) {
  const button = element("button", { className: "copy", textContent: "Copy" });
  button.onclick = async () => {
    getSelection().selectAllChildren(command);
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      // A page on plain HTTP has no clipboard.
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
    }
  };
  command.after(button);
}

document.querySelectorAll(".table").forEach(setUpTable);
document.querySelectorAll("pre.command").forEach(addCopyButton);
setUpFigures();
