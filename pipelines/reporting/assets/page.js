// Shows the tables at once, and the charts when the plotting library has loaded.

const data = JSON.parse(document.getElementById("data").textContent);
const places = [...document.querySelectorAll("[data-chart]")];
const [scatter, graph] = ["scatter", "graph"].map((name) => document.getElementById(`${name}-chart`));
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
  for (const place of chosen) {
    await draw(place, data);
    await nextTurn();
  }
}

const redrawScatter = debounced(() => window.Plotly && draw(scatter, data));

function showInScatter(rules) {
  data.passingRules = rules;
  redrawScatter();
}

const listings = Object.fromEntries(
  Object.entries(data.tables).map(([name, table]) => [name, new Listing(name, table, name === "rules" ? showInScatter : null)]),
);
data.rules = data.passingRules = listings.rules?.rows;

document.addEventListener("DOMContentLoaded", async () => {
  await drawAll();
  for (const place of [scatter, graph].filter(Boolean)) explainRulesOnHover(place, data.rules);
  graph?.on("plotly_clickannotation", ({ index }) => listings.rules.search(data.graph.items[index]));
  const isStale = (place) => place.layout.width !== place.clientWidth;
  new ResizeObserver(debounced(() => drawAll(places.filter(isStale)))).observe(document.body);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll());
  document.body.dataset.drawn = "";
});
