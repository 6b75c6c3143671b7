// The tab that a kernel trace opens on: one kernel's findings and roles beside the whole GPU, and
// under them the SM, the warp and the code that have been clicked.

// A wait for the tensor cores is a sound one, so it is a shade of work; the others are warm.
const STATES = {
  working: { mark: "0", colour: "#5ab89a", label: "working" },
  outside: { mark: "-", colour: "#7fa8e0", label: "working outside the main loop" },
  matrix: { mark: "1", colour: "#2f9479", label: "tensor core wait" },
  mbarrier: { mark: "2", colour: "#f08a3c", label: "mbarrier wait" },
  copy: { mark: "3", colour: "#e5604d", label: "copy wait" },
  store: { mark: "4", colour: "#b585d6", label: "store wait" },
  barrier: { mark: "5", colour: "#ecc94b", label: "barrier" },
  other: { mark: "6", colour: "#f08a3c", label: "wait" },
};
const SOUND_FINDINGS = ["consumers", "busy"];

function addPlaceButton(text, place, parent, showPlace) {
  const button = part("button", "link", parent, text);
  button.onclick = () => showPlace(place);
}

function drawFindings(verdict, parent, showPlace) {
  for (const finding of verdict.findings) {
    const card = part("div", "finding", parent);
    card.classList.toggle("sound", SOUND_FINDINGS.includes(finding.kind));
    const lead = part("div", "lead", card);
    element("b", formatShare(finding.share), lead).title = "of the launch";
    element("span", finding.kind, lead);
    const words = element("div", "", card);
    element("p", finding.text, words);
    const remedy = part("p", "faint", words, finding.remedy && `${finding.remedy} `);
    if (finding.file) addPlaceButton("Show the line", finding, remedy, showPlace);
  }
  for (const caveat of verdict.caveats) part("p", "caveat", parent, caveat);
}

function drawRole(role, parent, showPlace) {
  const box = part("div", "role", parent);
  const heading = element("div", "", box);
  element("b", role.name, heading);
  const loop = role.main_loop;
  const phases = loop
    ? ` · ${formatShare(loop.before)} before, ${formatShare(loop.share)} in and ${formatShare(loop.after)} after its main loop`
    : "";
  part("span", "faint", heading, ` ${role.warps} warp${role.warps === 1 ? "" : "s"}${phases}`);
  const states = [["working", role.working], ...Object.entries(role.waiting_for)];
  addBar(states.map(([state, share]) => [share, STATES[state].colour, `${STATES[state].label} ${formatShare(share)}`]), box);
  const keys = part("div", "keys", box);
  const waits = role.waits.filter((wait) => wait.share >= 0.005);
  for (const site of [{ name: "working", share: role.working, for: "working" }, ...waits]) {
    const key = element("span", "", keys);
    addSwatch(STATES[site.for].colour, key);
    key.append(`${formatShare(site.share)} `);
    if (site.file) addPlaceButton(site.name, site, key, showPlace);
    else key.append(site.name);
  }
  if (loop || role.work.length === 0) return;
  part("div", "faint hint", box, `Works in: ${role.work.map(({ name, share }) => `${name} ${formatShare(share)}`).join(", ")}`);
}

function drawVerdict(verdict, kernel, parent) {
  const top = part("div", "columns", parent);
  const [words, picture] = [element("div", "", top), element("div", "", top)];
  const [sm, warp, code] = ["sm", "warp", "code"].map((id) => Object.assign(element("div", "", parent), { id }));
  const listing = new Listing(verdict, kernel, code);
  const showPlace = (place) => {
    listing.show(place);
    code.scrollIntoView({ block: "nearest" });
  };
  drawFindings(verdict, words, showPlace);
  for (const role of verdict.roles) drawRole(role, words, showPlace);
  const facts = element("dl", "", words);
  for (const [subject, text] of verdict.facts) {
    element("dt", subject, facts);
    element("dd", text, facts);
  }
  if (verdict.drawn) new GpuView(verdict, kernel.regions, { picture, sm, warp }, showPlace).draw();
  else part("p", "faint", picture, "Only the longest kernels are drawn.");
}

// Returns what draws the tab, which keeps its place while other tabs are looked at.
function verdictPanel(kernel) {
  const { all, kernels } = kernel.verdicts;
  const root = Object.assign(document.createElement("div"), { id: "verdict" });
  const heading = part("div", "heading", root);
  const title = element(all.length > 1 ? "select" : "h2", "", heading);
  const shape = part("span", "faint", heading);
  const body = element("div", "", root);
  const show = (verdict) => {
    title.title = kernels[verdict.kernel]?.name ?? "";
    shape.textContent = verdict.shape;
    body.replaceChildren();
    drawVerdict(verdict, kernel, body);
  };
  if (all.length > 1) {
    title.setAttribute("aria-label", "Kernel");
    for (const { share, label, shape, findings } of all) {
      element("option", [formatShare(share), label || shape, findings[0]?.kind].filter(Boolean).join(" · "), title);
    }
    title.onchange = () => show(all[title.selectedIndex]);
  } else {
    title.textContent = all[0].label || "The launch";
  }
  return (panel) => {
    panel.append(root);
    if (!body.firstChild) show(all[0]);
  };
}
