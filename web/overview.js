// A profile's first screen: the fixes, the lanes, the head of each table, and the accounting.

const OVERVIEW_ROWS = 5;
const ROWS_OF_ONLY_TABLE = 15;
const OPEN_FIXES = 3;
const LEAST_SHARE = 0.01;
const LANES_HEIGHT = 170;
const TABLE_COLOURS = {
  lines: COLOURS.header,
  includes: COLOURS.header,
  headers: COLOURS.header,
  families: COLOURS.template,
  instantiations: COLOURS.template,
  parameters: COLOURS.function,
  kernels: COLOURS.function,
  functions: COLOURS.function,
  passes: COLOURS.pass,
};

// A stage's self time is only what its detail leaves over.
const rankingField = (table) => (table.key === "stages" ? 3 : 2);

// cukiln's own time is no part of the whole.
function addShare(table, row, field, parent) {
  const share = table.whole > 0 ? row[field] / table.whole : 0;
  const cell = part("span", "share", parent);
  if (row[7]) cell.style.visibility = "hidden";
  addBar([[share, TABLE_COLOURS[table.key] ?? COLOURS.stage]], cell);
  element("span", formatShare(share), cell);
}

function drawFixes(fixes, parent) {
  if (fixes.length === 0) return;
  const heading = part("div", "heading", parent);
  element("h2", "Fixes", heading);
  part("span", "faint", heading, "by the time that each alone would save");
  let list = part("div", "fixes", parent);
  for (const [rank, fix] of fixes.entries()) {
    if (rank === OPEN_FIXES) element("summary", `${fixes.length - rank} more`, (list = element("details", "", list)));
    const card = part("div", "finding", list);
    const lead = part("div", "lead", card);
    element("b", fix.saving, lead);
    element("span", formatShare(fix.share), lead);
    const words = element("div", "", card);
    element("h3", fix.where, words);
    element("p", fix.text, words);
    if (fix.code) element("code", fix.code, words);
  }
}

// However many lanes there are, they share `height`.
function drawLanes({ lanes: boxes, isBuild }, height, parent, matches, open) {
  const length = boxes.reduce((end, [, start, duration]) => Math.max(end, start + duration), 1);
  const count = boxes.reduce((most, box) => Math.max(most, box[3] + 1), 1);
  const laneHeight = Math.min(26, height / count);
  const heading = part("div", "heading", parent);
  element("h2", "Timeline", heading);
  const order = count > 1 ? `up to ${count} at once` : "one after another";
  part("span", "faint", heading, `${boxes.length} ${isBuild ? "compiles" : "stages"}, ${order}`);
  if (count > 1) {
    addSwatch("var(--accent)", part("span", "faint", heading));
    heading.lastChild.append("critical path");
  }
  const axis = element("canvas", "", parent);
  axis.style.height = `${AXIS_HEIGHT}px`;
  const pen = penOf(axis);
  pen.fillStyle = getComputedStyle(axis).getPropertyValue("--faint");
  drawAxis(pen, 0, length, axis.clientWidth);
  const lanes = part("div", "lanes", parent);
  lanes.style.height = `${count * laneHeight}px`;
  for (const [name, start, duration, lane, isCritical] of boxes) {
    const hasRoom = laneHeight >= 14 && (duration / length) * axis.clientWidth > 30;
    const box = part("button", isCritical && count > 1 ? "critical" : "", lanes, hasRoom ? shortCompileName(name) : "");
    box.classList.toggle("dimmed", Boolean(matches) && !matches(name));
    box.title = box.ariaLabel = `${name}: ${formatTime(duration)}`;
    box.onclick = () => open(start, start + duration);
    Object.assign(box.style, {
      left: `${(100 * start) / length}%`,
      width: `max(1px, ${(100 * duration) / length}% - 1px)`,
      top: `${lane * laneHeight}px`,
      height: `${laneHeight - (laneHeight > 3 ? 1 : 0)}px`,
    });
  }
}

function shortCompileName(name) {
  return data.tables.find((table) => table.key === "files").rows.find((row) => row[1] === name && name.endsWith(">"))?.[0] ?? lastPart(name);
}

function drawTableHead(table, count, parent, openTable) {
  const card = part("div", "head", parent);
  const heading = part("div", "heading", card);
  element("h2", table.title, heading);
  if (table.count > count) part("button", "link faint", heading, `all ${table.count.toLocaleString("en")}`).onclick = () => openTable(table);
  const field = rankingField(table);
  const isPath = ["files", "lines", "headers"].includes(table.key);
  for (const row of [...table.rows].sort((a, b) => b[field] - a[field]).slice(0, count)) {
    const line = part("div", "row", card);
    part("span", "time", line, formatTime(row[field]));
    addShare(table, row, field, line);
    const name = part("span", "name", line, isPath && !row[0].endsWith(">") ? lastPart(row[0]) : row[0]);
    name.title = [row[1] || row[0], row[6], row[5]].filter(Boolean).join("\n");
    part("span", "faint", name, `  ${row[6] || (row[5] && `from ${lastPart(row[5])}`)}`);
  }
}

function drawOverview({ overview, tables }, panel, openTable, openStep) {
  const page = part("div", "overview", panel);
  drawFixes(overview.fixes, page);
  if (overview.lanes.length > 1) drawLanes(overview, LANES_HEIGHT, page, null, openStep);
  const heads = part("div", "heads", page);
  for (const table of tables) {
    const matters = table.key === "kernels" || table.rows.some((row) => row[rankingField(table)] >= LEAST_SHARE * table.whole);
    if (matters && overview.tables.includes(table.key)) drawTableHead(table, tables.length > 1 ? OVERVIEW_ROWS : ROWS_OF_ONLY_TABLE, heads, openTable);
  }
  const words = [overview.accounting.join(" "), ...overview.remarks].filter(Boolean);
  if (words.length > 0) element("h2", "Accounting", part("div", "heading", page));
  for (const text of words) part("p", "faint", page, text);
}
