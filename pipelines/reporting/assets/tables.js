// The tables that sort, filter and turn pages.

const ROWS_PER_PAGE = 10;
const LISTS = ["items", "antecedent", "consequent"];
const TEXTS = ["basket", "item"];
const SHARES = ["support", "confidence"];
const WHOLE_NUMBERS = ["count", "rank", "length"];
const RISING_FIRST = ["rank", "p_value"];

const folded = (text) => text.normalize("NFC").toLowerCase();
const chips = (items) => items.flatMap((item) => [element("bdi", { className: "item" }, item), " "]);
const titleOf = (name) => (name === "p_value" ? "p-value" : name[0].toUpperCase() + name.slice(1).replace("_", " "));

function rowsOf({ columns, rows }) {
  const typed = (name, value) => (LISTS.includes(name) || TEXTS.includes(name) ? value : Number(value));
  const cells = (row) => Object.fromEntries(columns.map((name, place) => [name, typed(name, row[place])]));
  return rows.map((row, number) => ({ number, ...cells(row) }));
}

function numberColumn(name, value = (row) => row[name]) {
  const format = SHARES.includes(name) ? share : WHOLE_NUMBERS.includes(name) ? whole : decimal;
  return { name, value, title: titleOf(name), cell: (row) => [format(value(row))] };
}

function itemsColumn(name, title, items) {
  return { name, title, isText: true, value: (row) => items(row).join("\0"), cell: (row) => chips(items(row)) };
}

const COLUMNS = {
  rules: (names) => [
    {
      ...itemsColumn("rule", "If → then", (rule) => [...rule.antecedent, "", ...rule.consequent]),
      cell: (rule) => [
        element("span", { className: "antecedent" }, ...chips(rule.antecedent)),
        element("span", { className: "consequent" }, "→\u00a0", ...chips(rule.consequent)),
        element("div", { className: "words" }, sentence(rule)),
      ],
    },
    ...names.filter((name) => !LISTS.includes(name) && !name.endsWith("_count")).map((name) => numberColumn(name)),
  ],
  itemsets: () => [
    itemsColumn("items", "Items", (row) => row.items),
    numberColumn("length", (row) => row.items.length),
    numberColumn("count"),
    numberColumn("support"),
  ],
  recommendations: () => [
    { ...itemsColumn("basket", "Basket", (row) => [row.basket]), cell: (row) => [element("bdi", {}, row.basket)] },
    itemsColumn("consequent", "Item", (row) => [row.item]),
    itemsColumn("antecedent", "Because it holds", (row) => row.antecedent),
    ...["rank", "confidence", "lift"].map((name) => numberColumn(name)),
  ],
};
const FIRST_SORTED_BY = { rules: "lift", itemsets: "count", recommendations: "confidence" };

class Listing {
  /** `onFilter` is called with the rows that pass, whenever a filter changes. */
  constructor(name, table, onFilter) {
    this.root = document.getElementById(`${name}-table`);
    this.form = this.root.querySelector("form");
    this.rows = this.passing = rowsOf(table);
    this.name = name;
    this.onFilter = onFilter;
    this.columns = COLUMNS[name](table.columns);
    this.headers = this.columns.map((column) => this.header(column));
    this.root.querySelector("thead").append(element("tr", {}, ...this.headers));
    this.form.elements.measure?.append(
      ...this.columns
        .filter((column) => !column.isText && !this.form.elements[column.name])
        .map((column) => new Option(column.title, column.name)),
    );
    this.form.addEventListener("input", () => this.filter());
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("reset", () => setTimeout(() => this.filter())); // The fields are cleared after the event.
    this.steps = this.root.querySelectorAll("[data-step]");
    for (const button of this.steps) button.addEventListener("click", () => this.turnTo(this.page + +button.dataset.step));
    this.sortBy(this.columns.find((column) => column.name === FIRST_SORTED_BY[name]));
  }

  header(column) {
    const button = element("button", { type: "button", onclick: () => this.sortBy(column) }, column.title);
    return element("th", { scope: "col", className: column.isText ? "text" : "" }, button);
  }

  sortBy(column) {
    this.isRising = column === this.sortedBy ? !this.isRising : column.isText || RISING_FIRST.includes(column.name);
    this.sortedBy = column;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[this.columns.indexOf(column)].setAttribute("aria-sort", this.isRising ? "ascending" : "descending");
    this.sort();
  }

  /** Ties keep the order of the result, and an undefined measure goes last either way. */
  sort() {
    const sign = this.isRising ? 1 : -1;
    this.shown = this.passing
      .map((row) => [this.sortedBy.value(row), row])
      .sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b)))
      .map(([, row]) => row);
    this.turnTo(0);
  }

  search(item) {
    this.form.reset();
    this.form.elements.text.value = `"${item}"`;
    this.form.elements.text.focus();
    this.root.scrollIntoView();
  }

  filter() {
    const tests = [...this.itemTests(), ...this.measureTests()];
    this.passing = this.rows.filter((row) => tests.every((test) => test(row)));
    this.sort();
    this.onFilter?.(this.passing);
  }

  /** Text in double quotes is a whole name. Any other may be part of one, in either case. */
  itemTests() {
    const { text, side } = this.form.elements;
    const wanted = text.value.trim().normalize("NFC");
    const [wholeName, part] = [wanted.match(/^"(.+)"$/)?.[1], folded(wanted)];
    const matches = (item) => item === wholeName || folded(item).includes(part);
    const columns = side?.value ? [side.value] : [...LISTS, ...TEXTS];
    return wanted ? [(row) => columns.some((name) => [row[name] ?? []].flat().some(matches))] : [];
  }

  measureTests() {
    // Moving the decimal point in the text keeps a bound exact: 7 / 100 need not be 0.07.
    const tests = [...this.form.querySelectorAll("[data-floor]")]
      .filter((field) => field.value)
      .map(({ name, value }) => {
        const [digits, exponent = 0] = value.toLowerCase().split("e");
        const floor = Number(`${digits}e${exponent - (SHARES.includes(name) ? 2 : 0)}`);
        return (row) => row[name] >= floor;
      });
    const { measure, comparison, bound } = this.form.elements;
    if (bound?.value) {
      const [name, limit, isFloor] = [measure.value, bound.valueAsNumber, comparison.value === "least"];
      tests.push((row) => (isFloor ? row[name] >= limit : row[name] <= limit));
    }
    return tests;
  }

  turnTo(page) {
    const exists = (other) => other === 0 || (other > 0 && other * ROWS_PER_PAGE < this.shown.length);
    if (!exists(page)) return;
    this.page = page;
    const start = page * ROWS_PER_PAGE;
    const rows = this.shown.slice(start, start + ROWS_PER_PAGE);
    this.root.querySelector("tbody").replaceChildren(...rows.map((row) => this.line(row)));
    const among = this.shown.length < this.rows.length ? ` that match, among ${whole(this.rows.length)}` : "";
    this.root.querySelector("[role=status]").textContent = rows.length
      ? `${whole(start + 1)}–${whole(start + rows.length)} of ${whole(this.shown.length)}${among}`
      : `No ${this.name} on this page match.`;
    // A button that is truly disabled would drop the keyboard's focus.
    for (const button of this.steps) button.setAttribute("aria-disabled", !exists(page + +button.dataset.step));
  }

  line(row) {
    const cells = this.columns.map((column) => {
      const cell = element("td", { className: `${column.name}${column.isText ? " text" : ""}` }, ...column.cell(row));
      if (!column.isText || column.name === "antecedent") cell.dataset.label = column.title;
      return cell;
    });
    return element("tr", {}, ...cells);
  }
}
