// Joins the parts. Shows the tables at once, and the charts when the plotting library has loaded.

const all = (selector) => [...document.querySelectorAll(selector)];
const places = all("[data-chart]");
const chartsNamed = (...names) => places.filter((place) => names.includes(place.dataset.chart));
const nextTurn = () => new Promise((resolve) => setTimeout(resolve));

/** Waits for a pause in typing or resizing. */
function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  };
}

async function drawAll(chosen = places) {
  for (const place of window.Plotly ? chosen : []) {
    await draw(place, data);
    await nextTurn();
  }
}

const listings = Object.fromEntries(Object.entries(data.tables).map(([name, table]) => [name, new Listing(name, table)]));
const listRulesOf = (item) => listings.rules.open({ item: `"${nameOf(item)}"` });

// The charts of rules follow the table's filters.
data.rules = data.passingRules = listings.rules?.rows;
listings.rules?.addEventListener("change", debounced(() => {
  const { passing } = listings.rules;
  if (passing.length === data.passingRules.length && passing.every((rule, place) => rule === data.passingRules[place])) return;
  data.passingRules = passing;
  drawAll(chartsNamed("scatter", "change"));
}));

for (const list of all("[data-ranking]")) fillRanking(list, listings[list.dataset.table]);
for (const tile of all("[data-trend]")) tile.onclick = () => listings[tile.dataset.table].open({ trend: tile.dataset.trend });
document.getElementById("graph-items")?.append(...data.graph.items.map((item) => button({ onclick: () => listRulesOf(item) }, chip(item))));

const slider = document.getElementById("threshold");
const redrawCurves = debounced(() => drawAll(chartsNamed("curves")));

function showThreshold() {
  data.curvePlace = slider.valueAsNumber;
  const words = describeThreshold(data.curve[data.curvePlace]);
  slider.setAttribute("aria-valuetext", words);
  document.getElementById("threshold-words").textContent = words;
}

if (slider) {
  showThreshold();
  for (const action of [showThreshold, redrawCurves]) slider.addEventListener("input", action);
}

// Each entry of the browser's history holds every table's view, so Back and Reload bring back filters and rows together.
const views = () => Object.fromEntries(Object.entries(listings).map(([name, listing]) => [name, listing.view]));
const addHistoryEntry = () => history.pushState(views(), "");

function restoreViews() {
  const saved = history.state;
  for (const [name, listing] of Object.entries(listings)) {
    // The file may have been replaced by a report with other columns.
    const fits = listing.columns.some((column) => column.name === saved?.[name]?.sortedBy);
    listing.show(fits ? saved[name] : listing.firstView);
  }
}

restoreViews();
addEventListener("popstate", restoreViews);
for (const listing of Object.values(listings)) {
  listing.addEventListener("change", () => history.replaceState(views(), ""));
  listing.addEventListener("leave", addHistoryEntry);
}

// In a notebook's frame, following such a link would load the notebook's own address.
for (const link of all("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    addHistoryEntry();
    goTo(document.querySelector(link.getAttribute("href")));
  });
}

/** A browser prints as soon as this returns, so nothing here may wait. */
function layOut(forPrint) {
  document.documentElement.classList.toggle("printing", forPrint);
  if (window.Plotly) for (const place of places) draw(place, { ...data, passingRules: listings.rules?.passing });
  for (const listing of Object.values(listings)) listing.render(forPrint);
}

addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));

document.addEventListener("DOMContentLoaded", async () => {
  await drawAll();
  for (const place of chartsNamed("scatter", "change", "graph")) linkDots(place, listings.rules);
  chartsNamed("graph")[0]?.on("plotly_clickannotation", ({ index }) => listRulesOf(data.graph.items[index]));
  const isStale = (place) => place.layout.width !== place.clientWidth;
  new ResizeObserver(debounced(() => drawAll(places.filter(isStale)))).observe(document.body);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll());
  document.body.dataset.drawn = "";
});
