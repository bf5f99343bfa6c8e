// Sorts and filters tables, draws figures as they come into view, reads them out, and copies commands.
"use strict";

const FILTER_FROM = 8;
let filterCount = 0;
const collator = new Intl.Collator("en", { numeric: true });
const isDark = matchMedia("(prefers-color-scheme: dark)");

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function addSkipLink(box) {
  const end = element("span", { tabIndex: -1 });
  const link = element("a", { className: "skip", href: "#", textContent: `Skip the ${box.dataset.name}` });
  link.onclick = (event) => {
    event.preventDefault();
    end.focus();
  };
  box.prepend(link);
  box.after(end);
}

// Pages show ten digits of a hash.
function finds(word, text) {
  return text.includes(word) || (/^[0-9a-f]{11,64}$/.test(word) && text.includes(word.slice(0, 10)));
}

// Every item stays in the document, where the browser's own find and print see it.
function addFilter(box, items, noun, textOf) {
  if (items.length < FILTER_FROM) return;
  const key = `filter${filterCount++}`;
  const input = element("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter ${box.dataset.name}` });
  const count = element("output");
  const texts = items.map((item) => textOf(item).toLowerCase());
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    items.forEach((item, at) => (item.hidden = !words.every((word) => finds(word, texts[at]))));
    const shown = items.filter((item) => !item.hidden).length;
    count.value = `${shown.toLocaleString("en")} of ${items.length.toLocaleString("en")} ${noun}`;
  };
  // The history entry keeps the words, so that Back finds the page as it was left.
  input.addEventListener("input", () => history.replaceState({ ...history.state, [key]: input.value }, ""));
  input.value = history.state?.[key] ?? "";
  const tools = element("div", { className: "tools" });
  tools.append(input, count);
  box.prepend(tools);
  addSkipLink(box);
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
  const isTouch = matchMedia("(pointer: coarse)").matches;
  if (isTouch) layout.dragmode = false;
  // Plotly takes a tap for a double click too, and would move the axes under the finger.
  const doubleClick = isTouch ? false : "reset";
  const isNew = !plot.classList.contains("drawn");
  plot.classList.add("drawn");
  try {
    await Plotly.react(plot, data, { ...layout, template }, { displayModeBar: false, responsive: true, showTips: false, doubleClick });
    if (isNew) setUpReading(plot);
  } catch {
    plot.nextElementSibling.textContent = "These values fit on no axis."; // Such as 1e308.
  }
}

// Unlike a tooltip, this stays and can be selected. The text is escaped, apart from its line breaks.
function readOut(plot, text) {
  const parsed = new DOMParser().parseFromString(text.replaceAll("<br>", " · "), "text/html");
  plot.nextElementSibling.textContent = parsed.body.textContent;
}

function setUpReading(plot) {
  const marks = plot.data.flatMap((trace, curveNumber) =>
    (trace.hovertext ?? []).map((text, pointNumber) => ({ text, x: trace.x[pointNumber], curveNumber, pointNumber })));
  let chosen = null;
  const choose = (at) => {
    chosen = Math.max(0, Math.min(at, marks.length - 1));
    const { text, curveNumber, pointNumber } = marks[chosen];
    readOut(plot, text);
    Plotly.Fx.hover(plot, [{ curveNumber, pointNumber }]);
  };
  plot.onkeydown = (event) => {
    const last = marks.length - 1;
    const at = { ArrowLeft: (chosen ?? last + 1) - 1, ArrowRight: (chosen ?? -1) + 1, Home: 0, End: last }[event.key];
    if (at === undefined || last < 0) return;
    event.preventDefault();
    choose(at);
  };
  plot.onblur = () => Plotly.Fx.unhover(plot);
  if (plot.layout.hovermode !== "x") {
    plot.on("plotly_click", ({ points }) => readOut(plot, points[0].hovertext));
    return;
  }
  // Plotly's click names the point that was last hovered, which a finger never does.
  plot.onpointerdown = (event) => {
    const area = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const [low, high] = plot.layout.xaxis.range;
    const x = low + ((event.clientX - area.left) / area.width) * (high - low);
    choose(marks.reduce((best, mark, at) => (Math.abs(mark.x - x) < Math.abs(marks[best].x - x) ? at : best), 0));
  };
}

function setUpFlames(graph) {
  const boxes = [...graph.children].map((node) => ({
    node,
    depth: Number(node.dataset.depth),
    left: parseFloat(node.getAttribute("x")),
    width: parseFloat(node.getAttribute("width")),
  }));
  const holds = (outer, inner) => outer.left < inner.left + inner.width / 2 && inner.left + inner.width / 2 < outer.left + outer.width;
  let chosen = null;
  let zoomed = boxes[0];
  const isShown = (box) => (box.depth < zoomed.depth ? holds(box, zoomed) : holds(zoomed, box));
  const choose = (box) => {
    chosen?.node.classList.remove("chosen");
    chosen = box;
    box.node.classList.add("chosen");
    graph.nextElementSibling.textContent = box.node.querySelector("title").textContent;
  };
  const zoom = (target) => {
    zoomed = target;
    for (const box of boxes) {
      const { left, width } = box.depth < target.depth ? target : box;
      box.node.style.display = isShown(box) ? "" : "none";
      box.node.setAttribute("x", `${(100 * (left - target.left)) / target.width}%`);
      box.node.setAttribute("width", `${(100 * width) / target.width}%`);
    }
  };
  for (const box of boxes) box.node.onclick = () => (box === chosen ? zoom(box) : choose(box));
  graph.onkeydown = (event) => {
    const from = chosen ?? boxes[0];
    const row = (depth) => boxes.filter((box) => box.depth === depth && isShown(box));
    const step = (by) => row(from.depth)[row(from.depth).indexOf(from) + by];
    const action = {
      ArrowLeft: () => step(-1),
      ArrowRight: () => step(1),
      ArrowUp: () => row(from.depth - 1).find((box) => holds(box, from)),
      ArrowDown: () => row(from.depth + 1).filter((box) => holds(from, box)).sort((a, b) => b.width - a.width)[0],
      Enter: () => zoom(from),
      Escape: () => zoom(boxes[0]),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    choose(action() ?? from);
  };
}

function setUpFigures() {
  const plots = [...document.querySelectorAll(".plot")];
  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting && !target.classList.contains("drawn")) draw(target);
    }
  }, { rootMargin: "200px" });
  plots.forEach((plot) => observer.observe(plot));
  const redraw = () => document.querySelectorAll(".plot.drawn").forEach(draw);
  isDark.onchange = redraw;
  // Figures are drawn for paper before the print style applies, so the dark theme is taken off first.
  onbeforeprint = () => {
    document.documentElement.classList.add("printing");
    plots.filter((plot) => !plot.closest("[hidden]")).forEach(draw);
  };
  onafterprint = () => {
    document.documentElement.classList.remove("printing");
    redraw();
  };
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
document.querySelectorAll(".flames").forEach(setUpFlames);
for (const box of document.querySelectorAll(".entries")) {
  addFilter(box, [...box.children], "entries", (entry) => `${entry.textContent} ${entry.dataset.find}`);
}
setUpFigures();
