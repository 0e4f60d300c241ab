"""Results made by brute force, for columns and summaries whose exact figures a test must know."""

import math

import pyarrow as pa

from pipelines.library.result import Result


def with_summary(result, **changes):
    tables = {name: result.to_arrow(name) for name in ("itemsets", "rules") if name in result.summary}
    return Result(result.summary | changes, tables)


def with_values(result, value_of):
    """`value_of` takes the items of a row."""
    tables = {}
    for name, lists in (("itemsets", ["items"]), ("rules", ["antecedent", "consequent"])):
        table = result.to_arrow(name)
        values = [float(value_of([item for side in lists for item in row[side]])) for row in table.to_pylist()]
        tables[name] = table.append_column("value", pa.array(values))
    return Result(result.summary, tables)


def scored(result, baskets):
    def count(items):
        return sum(set(items) <= set(basket) for basket in baskets)

    def over(top, bottom):
        return top / bottom if bottom else math.nan

    total, itemsets, rules = len(baskets), [], []
    for row in result.to_arrow("itemsets").to_pylist():
        now = {"count": count(row["items"]), "support": over(count(row["items"]), total)}
        itemsets.append(row | now | {f"saved_{name}": row[name] for name in now})
    for row in result.to_arrow("rules").to_pylist():
        both, left, right = map(count, (row["antecedent"] + row["consequent"], row["antecedent"], row["consequent"]))
        now = {"count": both, "support": over(both, total), "confidence": over(both, left)}
        now["lift"] = over(both * total, left * right)
        saved = {f"saved_{name}": row[name] for name in now}
        rules.append(row | now | {"antecedent_count": left, "consequent_count": right} | saved)
    tables = {"itemsets": pa.Table.from_pylist(itemsets), "rules": pa.Table.from_pylist(rules)}
    return Result(result.summary | {"scored": True, "baskets": total}, tables)
