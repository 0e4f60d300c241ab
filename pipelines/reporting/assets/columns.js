// The rows of each table, and the columns that show them.

const LISTS = ["items", "antecedent", "consequent"];
const SHARES = ["support", "confidence", "saved_support", "saved_confidence"];
const P_VALUES = ["p_value", "adjusted_p_value"];
const TRENDS = { steady: "Steady", rose: "Rose", fell: "Fell", failed: "Failed", untested: "Untested" };
const FORMATS = {
  ...Object.fromEntries(SHARES.map((name) => [name, share])),
  ...Object.fromEntries(P_VALUES.map((name) => [name, probability])),
  ...Object.fromEntries(["count", "saved_count", "rank", "length"].map((name) => [name, whole])),
  change: points,
  value: amount,
};
// These have no column of their own in a scored table, which would be too wide. They can be filtered and downloaded.
const HIDDEN_IF_SCORED = ["leverage", "conviction", "p_value", "z_score"];

const formatOf = (name) => FORMATS[name] ?? decimal;
const titleOf = (name) =>
  (name[0].toUpperCase() + name.slice(1)).replace(/[Pp]_value/, "p-value").replace("Z_", "z-").replaceAll("_", " ");
const itemsIn = (row, names = [...LISTS, "item"]) => names.flatMap((name) => row[name] ?? []);

/** A row's `number` is its place in the table. Infinite and undefined measures arrive as text. */
function rowsOf({ columns, numbers, rows }) {
  const isNumber = columns.map((name) => numbers.includes(name));
  return rows.map((cells, number) => {
    const row = Object.fromEntries(columns.map((name, place) => [name, isNumber[place] ? Number(cells[place]) : cells[place]]));
    return Object.assign(row, { number, length: itemsIn(row).length });
  });
}

/** A rule or an itemset, as chips. */
function patternOf(row) {
  if (row.items) return chips(row.items);
  return [
    element("span", { className: "antecedent" }, ...chips(row.antecedent)),
    element("span", { className: "consequent" }, "→\u00a0", ...chips(row.consequent)),
  ];
}

/** A scored measure has its saved figure beneath it. */
function numberColumn(name) {
  const [format, saved] = [formatOf(name), `saved_${name}`];
  const cell = (row) => [format(row[name]), ...(saved in row ? [element("small", {}, ` was ${format(row[saved])}`)] : [])];
  return { name, title: titleOf(name), value: (row) => row[name], cell, risesFirst: ["rank", ...P_VALUES].includes(name) };
}

function itemsColumn(name, title, items, cell = (row) => chips(items(row))) {
  return { name, title, cell, isText: true, risesFirst: true, value: (row) => items(row).map(nameOf).join("\0") };
}

function trendColumn() {
  const cell = (row) => [element("span", { className: `trend ${row.trend}` }, TRENDS[row.trend]), element("small", {}, ` ${points(row.change)}`)];
  return { ...numberColumn("change"), cell };
}

function measureColumns({ columns, numbers }) {
  const isScored = columns.includes("trend");
  const isShown = (name) => !/^saved_|_count$|^change$/.test(name) && !(isScored && HIDDEN_IF_SCORED.includes(name));
  return [...(isScored ? [trendColumn()] : []), ...numbers.filter(isShown).map(numberColumn)];
}

/**
 * Each kind of table: its columns, the one that it is first sorted by, and the columns that each search field looks in.
 * Rows that have the same `groupedBy` stay together when the table is sorted or cut into pages, and count as one in `perPage`.
 */
const KINDS = {
  rules: {
    columns: (table) => [
      itemsColumn("rule", "If → then", (rule) => [...rule.antecedent, "", ...rule.consequent], (rule) => [
        ...patternOf(rule),
        element("div", { className: "words" }, sentence(rule)),
      ]),
      ...measureColumns(table),
    ],
    sortedBy: "lift",
    perPage: 10,
    searched: { item: ["antecedent", "consequent"], if: ["antecedent"], then: ["consequent"] },
  },
  itemsets: {
    columns: (table) => [itemsColumn("items", "Items", (row) => row.items), numberColumn("length"), ...measureColumns(table)],
    sortedBy: "count",
    perPage: 10,
    searched: { item: ["items"] },
  },
  recommendations: {
    columns: () => [
      // Rows arrive in the order of their baskets.
      { name: "basket", title: "Basket", isText: true, risesFirst: true, value: (row) => row.number },
      numberColumn("rank"),
      itemsColumn("consequent", "Item", (row) => [row.item]),
      itemsColumn("because", "Because it holds", (row) => row.antecedent, (row) =>
        row.antecedent.length ? chips(row.antecedent) : [element("span", { className: "words" }, "No rule: a popular item")],
      ),
      ...["confidence", "lift"].map(numberColumn),
    ],
    sortedBy: "basket",
    groupedBy: "basket",
    perPage: 5,
    searched: { basket: ["basket"], item: ["item"], because: ["antecedent"] },
  },
};
