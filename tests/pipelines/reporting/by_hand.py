"""Results with labels or values that a test chooses."""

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
