// Reads a table's form as filters. Each has a `test` of a row, `words` that name it, and `whyNone`, for when no row passes.

class Filters {
  constructor(form, name, table, rows) {
    Object.assign(this, { form, name, rows, fields: form.elements, searched: KINDS[name].searched });
    this.names = {};
    for (const [field, columns] of Object.entries(this.searched)) {
      this.names[field] = new Names(rows, columns);
      suggestNames(this.fields.namedItem(field), this.names[field]);
    }
    const others = table.numbers.filter((name) => !this.fields.namedItem(name) && !/^(antecedent|consequent)_/.test(name));
    this.fields.measure?.append(...others.map((name) => new Option(titleOf(name), name)));
  }

  get values() {
    return Object.fromEntries(new FormData(this.form));
  }

  /** A field that `values` lacks is cleared. */
  set values(values) {
    for (const field of this.form.querySelectorAll("[name]")) field.value = values[field.name] ?? field.options?.[0].value ?? "";
  }

  get active() {
    const { trend, longest, measure, comparison, bound, ...values } = this.values;
    const filled = (names) => names.filter((name) => values[name]?.trim());
    return [
      ...filled(Object.keys(this.searched)).map((field) => this.search(field, values[field])),
      ...(trend ? [this.trend(trend)] : []),
      ...(longest ? [this.limit("length", "≤", longest)] : []),
      ...filled(["support", "confidence", "lift"]).map((name) => this.limit(name, "≥", values[name])),
      ...(bound ? [this.limit(measure, comparison, bound)] : []),
    ];
  }

  search(field, text) {
    const keys = new Set(this.names[field].matching(text).map(({ key }) => key));
    const what = { if: "“if” item", then: "“then” item", because: "item of a reason", basket: "basket" }[field] ?? "item";
    return {
      test: (row) => itemsIn(row, this.searched[field]).some((key) => keys.has(key)),
      words: `${titleOf(field)}: ${text.trim()}`,
      whyNone: () => `No ${what} in these ${this.name} matches ${text.trim()}.`,
    };
  }

  trend(trend) {
    const words = `Change: ${TRENDS[trend]}`;
    return { test: (row) => row.trend === trend, words, whyNone: () => `None is marked ${TRENDS[trend]}.` };
  }

  /** A share is typed as the table shows it, in hundredths. */
  limit(name, comparison, text) {
    const unit = SHARES.includes(name) ? "%" : name === "change" ? " pt" : "";
    // Moving the decimal point in the text keeps the limit exact: 7 / 100 need not be 0.07.
    const [digits, exponent = 0] = text.toLowerCase().split("e");
    const limit = Number(`${digits}e${exponent - (unit ? 2 : 0)}`);
    const isMinimum = comparison === "≥";
    const words = `${titleOf(name)} ${comparison} ${text}${unit}`;
    const whyNone = () => {
      const [low, high] = range(this.rows.map((row) => row[name]).filter((value) => !Number.isNaN(value)));
      const nearest = `the ${isMinimum ? "highest" : "lowest"} is ${formatOf(name)(isMinimum ? high : low)}`;
      return `None has ${words}: ${low > high ? "it is undefined for all" : nearest}.`;
    };
    return { test: (row) => (isMinimum ? row[name] >= limit : row[name] <= limit), words, whyNone };
  }

  passing(filters = this.active) {
    return this.rows.filter((row) => filters.every(({ test }) => test(row)));
  }

  /** Names the filters that no row passes, or else those whose removal would leave some rows. */
  whyEmpty() {
    const filters = this.active;
    const hopeless = filters.filter(({ test }) => !this.rows.some(test));
    if (hopeless.length) return hopeless.map(({ whyNone }) => whyNone()).join(" ");
    const remedies = filters.flatMap((dropped) => {
      const { length } = this.passing(filters.filter((filter) => filter !== dropped));
      return length ? [`Without ${dropped.words}, ${whole(length)} would match.`] : [];
    });
    return ["Each filter matches some, but none passes them all.", ...remedies].join(" ");
  }
}
