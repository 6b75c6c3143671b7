// The page around the charts: tabs, search, tables and the details pane.

const ROWS_AT_ONCE = 200;
const TABLE_HINT = "Click a row for its full name, or a heading to sort by it.";
const HINT =
  "Click for the full name. Ctrl+wheel or W and S zoom, drag or A and D pan, " +
  "a double click zooms to a span, and 0 shows everything.";
const COLUMNS = [
  { title: "self", field: 2, format: (row) => formatTime(row[2]) },
  { title: "total", field: 3, format: (row) => formatTime(row[3]) },
  { title: "count", field: 4, format: (row) => row[4].toLocaleString("en") },
  { title: "name", field: 0, format: (row) => row[0] },
  { title: "your line", field: 5, format: (row) => lastPart(row[5]) },
];

const find = (selector) => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const canvas = find("canvas");
const state = { chart: null, table: null, panel: null, matches: null, sortBy: 2, shown: ROWS_AT_ONCE };

function matchesSearch() {
  const words = find("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  return (...texts) => {
    const text = texts.join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

function drawChart() {
  state.chart?.draw(canvas, state.matches);
}

function drawPanel() {
  find("#panel").replaceChildren();
  state.panel(find("#panel"), matchesSearch());
}

function search() {
  const matches = matchesSearch();
  state.matches = matches && state.chart?.subjects.map(([label, , full]) => matches(label, full));
}

function drawLegend() {
  const { subjects, colours } = state.chart;
  const keys = subjects.map(([label, kind], i) => [kind === "region" ? label : kind.split(",")[0], colours[i]]);
  find("#legend").replaceChildren();
  for (const [name, colour] of new Map(keys)) {
    element("i", "", find("#legend")).style.background = colour;
    find("#legend").append(name);
  }
}

function drawTable() {
  const matches = matchesSearch();
  const key = state.sortBy;
  const rows = state.table.rows
    .filter((row) => !matches || matches(row[0], row[1], row[5], row[6]))
    .sort((a, b) => (typeof a[key] === "string" ? a[key].localeCompare(b[key]) : b[key] - a[key]));
  const columns = COLUMNS.slice(0, state.table.rows.some((row) => row[5]) ? 5 : 4);
  find("thead tr").replaceChildren();
  for (const { title, field } of columns) {
    const heading = element("th", "", find("thead tr"));
    if (field === key) heading.setAttribute("aria-sort", "other");
    element("button", title, heading).onclick = () => {
      state.sortBy = field;
      drawTable();
    };
  }
  find("tbody").replaceChildren();
  for (const row of rows.slice(0, state.shown)) {
    const line = element("tr", "", find("tbody"));
    for (const column of columns) element("td", column.format(row), line);
    const ranked = line.children[key === 3 ? 1 : 0];
    const time = ranked.textContent;
    ranked.replaceChildren();
    addShare(state.table, row, key === 3 ? 3 : 2, ranked);
    part("span", "time", ranked, time);
    if (row[6]) part("span", "faint", line.children[3], `  ${row[6]}`);
    line.onclick = () => (find("#details").textContent = row[1] || row[0]);
  }
  const more = find("#more");
  const omitted = state.table.count - state.table.rows.length;
  more.disabled = rows.length <= state.shown;
  if (!more.disabled) more.textContent = `Show more of ${rows.length}`;
  else if (omitted > 0) more.textContent = `${omitted} smaller rows are not in this page`;
  else more.textContent = rows.length === 0 ? "Nothing matches" : "";
}

function addTab(title, open) {
  const tab = element("button", title, find("#tabs"));
  tab.setAttribute("role", "tab");
  tab.onclick = () => {
    for (const other of find("#tabs").children) other.setAttribute("aria-selected", other === tab);
    Object.assign(state, { chart: null, table: null, panel: null, shown: ROWS_AT_ONCE }, open());
    find("#chart").hidden = find("#legend").hidden = !state.chart;
    find("#table").hidden = !state.table;
    find("#panel").hidden = !state.panel;
    find("#panel").replaceChildren();
    find("footer").hidden = Boolean(state.panel);
    find("#search").hidden = title === "verdict" || title === "overview";
    find("#details").textContent = state.table ? TABLE_HINT : HINT;
    if (state.table) return drawTable();
    if (state.panel) return drawPanel();
    search();
    drawLegend();
    find(".height").style.height = `${Math.max(0, state.chart.height - canvas.clientHeight)}px`;
    find("#chart").scrollTop = state.chart.scroll;
    return drawChart();
  };
  return tab;
}

function addChartTab(title, tracks, subjects) {
  let chart;
  return addTab(title, () => ({ chart: (chart ??= new Chart(tracks, subjects)) }));
}

function describe(box, inFull) {
  const [label, kind, full] = state.chart.subjects[box.subject];
  const times = `${formatTime(box.end - box.start)}, self ${formatTime(box.self)}`;
  return `${kind}: ${times}\n${(inFull && full) || label}`;
}

function listenToChart() {
  const pick = (box) => (find("#details").textContent = box ? describe(box, true) : HINT);
  steerChart(canvas, () => state.chart, drawChart, (box) => describe(box, false), pick);
  const keys = {
    w: (chart) => chart.zoom(0.7, 0.5),
    s: (chart) => chart.zoom(1 / 0.7, 0.5),
    a: (chart) => chart.pan(-0.15),
    d: (chart) => chart.pan(0.15),
    0: (chart) => chart.show(0, Infinity),
  };
  document.onkeydown = (event) => {
    if (!state.chart || event.target === find("#search") || event.ctrlKey || event.metaKey) return;
    keys[event.key]?.(state.chart);
    drawChart();
  };
  find("#chart").onscroll = () => {
    if (state.chart) state.chart.scroll = find("#chart").scrollTop;
    drawChart();
  };
  new ResizeObserver(drawChart).observe(canvas);
}

document.title = find("#title").textContent = find("#title").title = data.title;
find("#headline").textContent = data.headline.join(" ");
for (const remark of data.remarks) element("li", remark, find("#remarks"));
find("#search").oninput = () => {
  search();
  state.shown = ROWS_AT_ONCE;
  if (state.table) drawTable();
  if (state.panel) drawPanel();
  drawChart();
};
find("#more").onclick = () => {
  state.shown += ROWS_AT_ONCE;
  drawTable();
};
listenToChart();
if (data.kernel) {
  const { timeline, subjects, regions, sheets, verdicts } = data.kernel;
  if (verdicts.all.length > 0) {
    const panel = verdictPanel(data.kernel);
    addTab("verdict", () => ({ panel }));
  }
  if (timeline.length > 0) addChartTab("kernel timeline", timeline, subjects);
  for (const sheet of sheets) {
    addTab(sheet.title.split(" (")[0], () => ({ panel: (...where) => drawSheet(sheet, ...where) }));
  }
  if (regions.some((region) => region.histogram)) {
    addTab("histograms", () => ({ panel: (...where) => drawHistograms(regions, verdicts.kernels, ...where) }));
  }
}
const profileTabs = {};
function openStep(from, to) {
  profileTabs.spans.click();
  state.chart.show(from, to);
  const line = state.chart.lines.findIndex((row) => {
    const box = row instanceof Row && row.box(row.firstEndingAfter(from));
    return box.start === from && box.end === to;
  });
  find("#chart").scrollTop = state.chart.scroll = Math.max(line - 1, 0) * ROW_HEIGHT;
  drawChart();
}
const hasLanesTab = data.overview?.isBuild && data.overview.lanes.length > 0;
if (data.overview) {
  find("nav").className = "many";
  const openTable = (table) => profileTabs[table.key].click();
  addTab("overview", () => ({ panel: (panel) => drawOverview(data, panel, openTable, openStep) }));
}
if (hasLanesTab) {
  const draw = (panel, matches) =>
    drawLanes(data.overview, panel.clientHeight - 90, part("div", "overview", panel), matches, openStep);
  addTab("timeline", () => ({ panel: draw }));
}
if (!data.kernel || data.timeline.length > 0) {
  const title = data.kernel ? "compile timeline" : hasLanesTab ? "all spans" : "timeline";
  profileTabs.spans = addChartTab(title, data.timeline, data.subjects);
  addChartTab("flame graph", data.flame, data.subjects);
}
for (const table of data.tables) {
  if (table.key === "files" && table.count === 1 && data.overview) continue;
  profileTabs[table.key] = addTab(table.key, () => ({ table, sortBy: rankingField(table) }));
}
if (data.overview) window.onresize = () => state.panel && drawPanel();
find("#tabs").firstChild?.click();
