// The lists and controls beside the charts. They are plain HTML, so they work by keyboard and by touch.

const MOST_RANKED = 6;

const highest = (rows, key) => rows.filter((row) => !Number.isNaN(key(row))).sort((a, b) => key(b) - key(a)).slice(0, MOST_RANKED);
const comparedIn = (row) => (row.items ? "support" : "confidence");

/** Rules that only rearrange the same items have the same value. The most confident of them stands for all. */
function oneForEachItemset(rows) {
  const byRisingConfidence = [...rows].sort((a, b) => (a.confidence || 0) - (b.confidence || 0));
  return [...new Map(byRisingConfidence.map((row) => [itemsIn(row).sort().join("\0"), row])).values()];
}

function rankingByChange(trend, sign) {
  return {
    rows: (rows) => highest(rows.filter((row) => row.trend === trend), (row) => sign * row.z_score),
    bars: (row) => [[row[`saved_${comparedIn(row)}`], "edge"], [row[comparedIn(row)], trend]],
    figure: (row) => `${share(row[`saved_${comparedIn(row)}`])} → ${share(row[comparedIn(row)])}`,
  };
}

/** Each list: the rows that it picks, and for a row its bars (a length and a colour) and its figure. */
const RANKINGS = {
  rose: rankingByChange("rose", 1),
  fell: rankingByChange("fell", -1),
  failed: rankingByChange("failed", -1),
  value: {
    rows: (rows) => highest(oneForEachItemset(rows), (row) => row.value),
    bars: (row) => [[row.value, "main"]],
    figure: (row) => amount(row.value),
  },
  graph: {
    rows: (rows) => data.graph.rules.map((number) => rows[number]),
    bars: (row) => [[row.lift, "main"]],
    figure: (row) => `lift ${decimal(row.lift)}`,
  },
};

/** Each entry is a button that leads to its row. */
function fillRanking(list, listing) {
  const ranking = RANKINGS[list.dataset.ranking];
  const rows = ranking.rows(listing.rows);
  const longest = Math.max(...rows.flatMap(ranking.bars).map(([length]) => length));
  const bar = ([length, shade]) =>
    element("span", { className: "bar", style: `width: ${length > 0 ? (length / longest) * 100 : 0}%; background: var(--${shade})` });
  const entry = (row) =>
    button(
      { onclick: () => listing.reveal(row) },
      element("span", { className: "pattern" }, ...patternOf(row)),
      element("span", { className: "bars" }, ...ranking.bars(row).map(bar)),
      element("span", { className: "figure" }, ranking.figure(row)),
    );
  list.append(...rows.map((row) => element("li", {}, entry(row))));
  if (!rows.length) list.append(element("li", { className: "words" }, "None is among the rows on this page."));
}

/** Says in words what the support curve shows at one threshold. */
function describeThreshold({ support, count, itemsets, rules }) {
  const left = [[itemsets, data.noun], [rules, "rules"]].filter(([rows]) => rows !== undefined);
  return `${support} (a count of ${whole(count)}) leaves ${inWords.format(left.map(([rows, noun]) => counted(rows, noun)))}.`;
}
