// Finds items or baskets by name, and suggests names as one types.

const MOST_SUGGESTIONS = 8;
const QUOTES = /['"`´‘’‚‛“”„‟‹›«»′″]/g;

/** Text as a search compares it: in lower case, with single spaces and one kind of quote. */
const folded = (text) =>
  text.replace(QUOTES, '"').normalize("NFKC").toLowerCase().replaceAll("ς", "σ").replace(/\s+/g, " ").trim();

/** The items, or baskets, that some columns hold. Those in the most rows come first. */
class Names {
  constructor(rows, columns) {
    const isBaskets = columns.includes("basket");
    const counts = new Map();
    for (const row of rows) for (const key of itemsIn(row, columns)) counts.set(key, (counts.get(key) ?? 0) + 1);
    this.entries = [...counts].sort(([, a], [, b]) => b - a).map(([key]) => {
      const [name, label] = isBaskets ? [key, key] : [nameOf(key), labels.get(key) ?? key];
      return { key, name, spellings: [name, key, label].map(folded) };
    });
  }

  /** Text in quotes is a whole name, item or label. Any other text may be part of one. */
  matching(text) {
    // Of names that differ only in case or spacing, the one that is spelled as typed is meant.
    const exact = this.entries.filter(({ name }) => `"${name}"` === text.trim());
    if (exact.length) return exact;
    const wanted = folded(text);
    const wholeName = wanted.match(/^"(.+)"$/)?.[1].trim();
    return this.entries.filter(({ spellings }) => spellings.includes(wholeName) || spellings[0].includes(wanted));
  }
}

/** Makes a field a combobox. A browser's own <datalist> would not ignore spaces and quotes. */
function suggestNames(field, names) {
  const list = document.getElementById(field.getAttribute("aria-controls"));
  let active = -1;

  function activate(place) {
    active = place;
    for (const [number, option] of [...list.children].entries()) option.setAttribute("aria-selected", number === active);
    field.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function show(entries) {
    const options = entries.slice(0, MOST_SUGGESTIONS).map(({ name }, number) => {
      const option = element("li", { id: `${list.id}-${number}`, onclick: () => choose(name) }, element("bdi", {}, name));
      option.setAttribute("role", "option");
      return option;
    });
    list.replaceChildren(...options);
    list.hidden = !options.length;
    field.setAttribute("aria-expanded", !list.hidden);
    activate(-1);
  }

  function choose(name) {
    field.value = `"${name}"`;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    show([]);
  }

  field.addEventListener("input", () => show(field.value.trim() ? names.matching(field.value) : []));
  field.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // Else the field would blur before the click.
  field.addEventListener("keydown", (event) => {
    const total = list.children.length;
    const actions = list.hidden ? { ArrowDown: () => show(names.matching(field.value)) } : {
      ArrowDown: () => activate((active + 1) % total),
      ArrowUp: () => activate((Math.max(active, 0) + total - 1) % total),
      Enter: () => (active < 0 ? show([]) : list.children[active].click()),
      Escape: () => show([]),
    };
    if (event.isComposing || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  });
}
