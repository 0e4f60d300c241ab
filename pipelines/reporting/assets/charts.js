// Each chart is a function from the page's data and a width in pixels to Plotly's traces and layout.

const MOST_BARS = 40;
const NARROW = 720;
const HOVER_WIDTH = 280;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const hover = (text) => forPlotly(wrapped(text, HOVER_WIDTH, 12));
const range = (values) => values.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
const padded = ([low, high]) => [low - (high - low) * 0.03 - 0.003, high + (high - low) * 0.03 + 0.003];

function axis(title, more = {}) {
  const line = colour("line");
  const text = { text: title, standoff: 8, font: { color: colour("muted"), size: 12 } };
  return { title: text, gridcolor: line, linecolor: line, zeroline: false, automargin: true, fixedrange: true, ...more };
}

/** A few round values between two bounds, evenly spread on a logarithmic scale. */
function roundValues(low, high, most) {
  if (high < low * 1.001) return [low];
  if (high < low * 2.5) {
    const least = (high - low) / most;
    const step = [1, 2, 5, 10].map((lead) => lead * 10 ** Math.floor(Math.log10(least))).find((size) => size >= least);
    const steps = Array.from({ length: most + 1 }, (_, place) => (Math.ceil(low / step) + place) * step);
    return steps.map((x) => Number(x.toPrecision(12))).filter((x) => x <= high);
  }
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, step) => first + step);
  const choices = [[1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((leads) =>
    powers.flatMap((power) => leads.map((lead) => Number(`${lead}e${power}`))).filter((x) => x >= low && x <= high),
  );
  return choices.find((choice) => choice.length <= most) ?? choices.at(-1);
}

/** Plotly's own labels on a logarithmic axis are bare digits between the powers of ten. */
function logAxis(title, values, format, most, more = {}) {
  const ticks = roundValues(...range(values), most).filter((tick) => format !== compact || Number.isInteger(tick));
  const ticktext = ticks.map((tick) => format(tick));
  return axis(title, { type: "log", range: padded(range(values).map(Math.log10)), tickvals: ticks, ticktext, ...more });
}

/** Lift is skewed, so colour follows its logarithm. */
function liftColours(rules, among, width) {
  const [low, high] = range(among.map((rule) => rule.lift));
  const ticks = roundValues(low, high, 6);
  const steps = colour("scale").split(" ");
  const lying = width < NARROW ? { orientation: "h", y: 1, yanchor: "bottom", len: 1 } : { len: 240, lenmode: "pixels" };
  return {
    color: rules.map((rule) => Math.log(rule.lift)),
    cmin: Math.log(low) - 0.001,
    cmax: Math.log(high) + 0.001,
    colorscale: steps.map((step, place) => [place / (steps.length - 1), step]),
    colorbar: {
      title: { text: "Lift", side: "top" },
      thickness: 10,
      outlinewidth: 0,
      tickvals: ticks.map(Math.log),
      ticktext: ticks.map((tick) => (high < low * 2.5 ? whole : compact)(tick)),
      ...lying,
    },
  };
}

/** A rule's hover is a tooltip of the page's own, made on demand: wrapping thousands of texts would hold up the page. */
const withRuleHover = (trace, rules) => ({ ...trace, hoverinfo: "none", customdata: rules.map((rule) => rule.number) });

/** Each dot that has a row number says its rule in words on hover, and leads to its row on a click or a tap. */
function linkDots(place, listing) {
  const tooltip = element("div", { className: "tooltip", hidden: true });
  place.parentElement.append(tooltip);
  place.on("plotly_unhover", () => (tooltip.hidden = true));
  place.on("plotly_click", ({ points: [point] }) => {
    tooltip.hidden = true;
    listing.reveal(listing.rows[point.customdata]);
  });
  place.on("plotly_hover", ({ points: [point] }) => {
    const rule = listing.rows[point.customdata];
    tooltip.textContent = `${sentence(rule)} Support ${share(rule.support)}.`;
    tooltip.hidden = false;
    const left = point.bbox.x0 - tooltip.offsetWidth / 2;
    tooltip.style.left = `${Math.max(0, Math.min(left, place.parentElement.clientWidth - tooltip.offsetWidth))}px`;
    tooltip.style.top = `${point.bbox.y1 + 10}px`;
  });
}

function itemsChart({ items, itemsAre, baskets }, width) {
  const floor = itemsAre === "floors" ? "≥ " : "";
  const figure = (count) => (itemsAre === "recommended" ? whole(count) : floor + share(count / baskets));
  const label = (y, x, text, more) => ({ y, x, text, xref: "paper", showarrow: false, ...more });
  const bars = {
    type: "bar",
    orientation: "h",
    x: items.map(([, count]) => count),
    y: items.map((_, place) => place),
    marker: { color: colour("wash"), cornerradius: 4 },
    hovertext: items.map(([item, count]) => `${hover(nameOf(item))}<br>${floor}${whole(count)} baskets`),
  };
  // Names lie on their bars, where there is room for long ones, and where no axis can take them for numbers or dates.
  const annotations = items.flatMap(([item, count], place) => [
    label(place, 0, forPlotly([shortened(shortNameOf(item), width - 75)]), { xanchor: "left", xshift: 5 }),
    label(place, 1, figure(count), { xanchor: "right", font: { color: colour("muted") } }),
  ]);
  const xaxis = axis("", { visible: false, range: [0, (items[0][1] * width) / (width - 60)] });
  const yaxis = axis("", { visible: false, range: [Math.max(items.length, 10) - 0.5, -0.5] });
  return [[bars], { annotations, xaxis, yaxis, bargap: 0.14, margin: { l: 0, r: 0, t: 0, b: 0 } }];
}

function lengthsChart({ lengths, noun }, width) {
  // Counts come as logarithms, since a counted result can pass the largest float.
  const isHuge = lengths.some(([, , power]) => power > 15);
  const heights = lengths.map(([, , power]) => (isHuge ? power : Math.round(10 ** power)));
  const bars = {
    type: "bar",
    x: lengths.map(([length]) => length),
    y: heights,
    text: !isHuge && lengths.length * 40 < width ? heights.map((count) => (count < 1e4 ? whole : compact)(count)) : [],
    textposition: "outside",
    cliponaxis: false,
    marker: { color: colour("main"), cornerradius: 3 },
    hovertext: lengths.map(([length, count]) => `${count} ${noun} of length ${length}`),
  };
  const xaxis = axis("Items in the itemset", { showgrid: false, ...(lengths.length < 16 ? { dtick: 1 } : {}) });
  const ticks = isHuge ? { tickprefix: "1e" } : range(heights)[1] < 8 ? { dtick: 1 } : {};
  return [[bars], { xaxis, yaxis: axis("", ticks), bargap: lengths.length < 3 ? 0.6 : 0.2 }];
}

function curvesChart({ curve, curvePlace, baskets, noun }, width) {
  const lines = [["itemsets", noun, "main"], ["rules", "rules", "second"]]
    .filter(([table]) => table in curve[0])
    .map(([table, name, shade]) => {
      const steps = curve.filter((step) => step[table]);
      return {
        name: titleOf(name),
        mode: curve.length < 20 ? "lines+markers" : "lines",
        x: steps.map((step) => step.count / baskets),
        y: steps.map((step) => step[table]),
        line: { color: colour(shade), width: 2.5, shape: "vh" },
        hovertext: steps.map((step) => `${counted(step[table], name)} at ${step.support}<br>(--min_count ${step.count})`),
      };
    });
  const x = curve[curvePlace].count / baskets;
  const chosen = { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: colour("muted"), width: 1, dash: "dot" } };
  const xaxis = logAxis("Minimum support", lines.flatMap((line) => line.x), percent, Math.ceil(width / 60));
  return [lines, { xaxis, yaxis: logAxis("", lines.flatMap((line) => line.y), compact, 8), shapes: [chosen], showlegend: true }];
}

function scatterChart({ rules: all, passingRules, density }, width) {
  const occurs = (rule) => rule.count > 0; // A logarithmic axis has no place for a support of 0.
  const rules = all.filter(occurs);
  const shown = passingRules.filter(occurs).reverse(); // The highest lifts are drawn last, on top.
  const dots = {
    mode: "markers",
    x: shown.map((rule) => rule.support),
    y: shown.map((rule) => rule.confidence),
    marker: { size: shown.length > 1000 ? 6 : 9, opacity: 0.8, ...liftColours(shown, rules, width) },
  };
  const supports = [...rules.map((rule) => rule.support), ...(density ? [density.supports[0]] : [])];
  const confidences = [...rules.map((rule) => rule.confidence), ...(density ? [density.confidences[0]] : [])];
  // A finger that drags over the chart must scroll the page.
  const fixedrange = width < NARROW;
  const layout = {
    xaxis: logAxis("Support", supports, percent, Math.ceil(width / 70), { fixedrange }),
    yaxis: axis("Confidence", { tickformat: ".1~%", range: padded(range(confidences)), fixedrange }),
  };
  return [[...(density ? [shading(density)] : []), withRuleHover(dots, shown)], layout];
}

/** Each rule's confidence on the new baskets against its saved one. On the diagonal, nothing has changed. */
function changeChart({ rules, passingRules }, width) {
  const traces = Object.keys(TRENDS).flatMap((trend) => {
    const shown = passingRules.filter((rule) => rule.trend === trend && rule.antecedent_count);
    const marker = { size: passingRules.length > 1000 ? 6 : 9, opacity: 0.7, color: colour(trend) };
    const [x, y] = ["saved_confidence", "confidence"].map((name) => shown.map((rule) => rule[name]));
    return shown.length ? [withRuleHover({ mode: "markers", name: titleOf(trend), x, y, marker }, shown)] : [];
  });
  const shareAxis = (title, name) => {
    const values = rules.map((rule) => rule[name]).filter(Number.isFinite);
    return axis(title, { tickformat: ".0%", range: padded(range([...values, 1])), fixedrange: width < NARROW });
  };
  const diagonal = { type: "line", x0: 0, y0: 0, x1: 1, y1: 1, line: { color: colour("muted"), width: 1, dash: "dot" } };
  const [xaxis, yaxis] = [shareAxis("Saved confidence", "saved_confidence"), shareAxis("Confidence now", "confidence")];
  return [traces, { xaxis, yaxis, shapes: [diagonal], showlegend: true }];
}

function shading({ supports, confidences, rules }) {
  return {
    type: "heatmap",
    x: supports,
    y: confidences,
    z: rules.map((row) => row.map((count) => (count ? Math.log(count) : null))),
    colorscale: [[0, colour("chip")], [1, colour("edge")]],
    showscale: false,
    hoverinfo: "skip",
  };
}

function graphChart({ graph, rules }, width) {
  const { columns, rows, places } = graph.layouts[width < NARROW ? "narrow" : "wide"];
  const drawn = graph.rules.map((number) => rules[number]);
  const placeOf = (item) => places[drawn.length + graph.items.indexOf(item)];
  const edges = (side) => drawn.flatMap((rule, number) => rule[side].map((item) => [places[number], placeOf(item)]));
  const through = (points) => ({ x: points.map(([x]) => x), y: points.map(([, y]) => y), hoverinfo: "skip" });
  const lines = (paths, line) => ({ ...through(paths.flatMap((path) => [...path, [null, null]])), mode: "lines", line });
  // An arrowhead sits along its line, since a label would hide one at the end.
  const arrows = edges("consequent").map(([from, to]) => [from, from.map((start, i) => start + (to[i] - start) * 0.42), to]);
  const heads = { symbol: "arrow", angleref: "previous", color: colour("main"), size: arrows.flatMap(() => [0, 11, 0, 0]) };
  const highest = range(drawn.map((rule) => rule.support))[1];
  const size = drawn.map((rule) => 10 + 12 * Math.sqrt(rule.support / highest));
  const marker = { size, opacity: 1, line: { color: colour("card"), width: 2 }, ...liftColours(drawn, drawn, width) };
  const traces = [
    lines(edges("antecedent"), { color: colour("edge"), width: 1.2 }),
    { ...lines(arrows, { color: colour("main"), width: 1.6 }), mode: "lines+markers", marker: { ...heads, opacity: 1, line: { width: 0 } } },
    withRuleHover({ ...through(places.slice(0, drawn.length)), mode: "markers", marker }, drawn),
  ];
  const labelWidth = (width - (width < NARROW ? 0 : 80)) / columns - 14;
  const names = graph.items.map((item) => wrapped(shortNameOf(item), labelWidth, 4));
  const annotations = graph.items.map((item, number) => ({
    x: placeOf(item)[0],
    y: placeOf(item)[1],
    text: forPlotly(names[number]),
    hovertext: hover(nameOf(item)),
    showarrow: false,
    captureevents: true,
    borderpad: 3,
    bgcolor: colour(drawn.some((rule) => rule.consequent.includes(item)) ? "wash" : "chip"),
  }));
  const hidden = (end) => axis("", { visible: false, range: [0, end] });
  const rowHeight = Math.max(44, 8 + 16 * range(names.map((name) => name.length))[1]);
  const height = Math.max(280, rows * rowHeight + (width < NARROW ? 60 : 0));
  return [traces, { annotations, height, xaxis: hidden(columns), yaxis: hidden(rows), margin: { l: 0, r: 0, t: 0, b: 0 } }];
}

/** Two figures for each row: as bars side by side, or as dots if the bars would be too thin. */
function pairedTraces(rows, x, names, describe) {
  return names.map((name, place) => ({
    ...(rows.length > MOST_BARS ? { mode: "markers" } : { type: "bar" }),
    name: titleOf(name),
    x: rows.map((row) => row[x]),
    y: rows.map((row) => row[name]),
    marker: { color: colour(place ? "main" : "edge") },
    hovertext: rows.map(describe),
  }));
}

function groupsChart({ groups }) {
  const describe = (one) =>
    `Group ${one.group}<br>Predicted ${share(one.predicted)}<br>Measured ${share(one.measured)}, ${one.seconds} s` +
    `<br>${one.itemsets} itemsets`;
  const xaxis = axis("Group", { showgrid: false, ...(groups.length < 16 ? { dtick: 1 } : {}) });
  const yaxis = axis("", { tickformat: ".2~%", rangemode: "tozero" });
  return [pairedTraces(groups, "group", ["predicted", "measured"], describe), { xaxis, yaxis, showlegend: true }];
}

function levelsChart({ levels }) {
  const describe = (one) => `Length ${one.length}<br>${whole(one.candidates)} candidates<br>${whole(one.frequent)} frequent`;
  const layout = { xaxis: axis("Items in the itemset", { dtick: 1 }), yaxis: axis(""), showlegend: true };
  return [pairedTraces(levels, "length", ["candidates", "frequent"], describe), layout];
}

function hitsChart({ hitRates }, width) {
  const bars = {
    type: "bar",
    x: hitRates.map((_, place) => place + 1),
    y: hitRates,
    text: hitRates.length * 50 < width ? hitRates.map(share) : [],
    textposition: "outside",
    cliponaxis: false,
    marker: { color: colour("main"), cornerradius: 3 },
    hovertext: hitRates.map((rate, place) => `${share(rate)} with ${counted(place + 1, "items")}`),
  };
  const xaxis = axis("Items in the list", { showgrid: false, ...(hitRates.length < 16 ? { dtick: 1 } : {}) });
  return [[bars], { xaxis, yaxis: axis("", { tickformat: ".2~%" }), bargap: hitRates.length < 3 ? 0.6 : 0.2 }];
}

const CHARTS = {
  items: itemsChart,
  lengths: lengthsChart,
  curves: curvesChart,
  graph: graphChart,
  scatter: scatterChart,
  change: changeChart,
  hits: hitsChart,
  groups: groupsChart,
  levels: levelsChart,
};

function draw(place, data) {
  const width = place.clientWidth;
  const [traces, layout] = CHARTS[place.dataset.chart](data, width);
  if (layout.height) place.style.height = `${layout.height}px`;
  const common = {
    width,
    height: place.clientHeight,
    font: { family: getComputedStyle(place).fontFamily, size: 12, color: colour("ink") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    margin: { l: 8, r: 8, t: 16, b: 8 },
    showlegend: false,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("ink") }, align: "left" },
  };
  const config = { displayModeBar: false, showTips: false, typesetMath: false };
  return Plotly.react(place, traces.map((trace) => ({ hoverinfo: "text", ...trace })), { ...common, ...layout }, config);
}
