import pytest

from tests.running import write_baskets
from transforms.io.output.saved import SavedResult
from transforms.results.tables import plain
from transforms.rules.batches import rules_table


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl"])
def test_coded_rules_are_the_same_rules_and_hold_each_name_once(output_format, command, tmp_path):
    write_baskets(tmp_path / "in.dat", [[letter * 200 for letter in "abcdefghi"]])
    command(f"mreclat --input in.dat --min_count 1 --min_confidence 0.1 --output out --output_format {output_format}")
    saved, kind = SavedResult.open("out"), rules_table()
    coded, spelled = saved.read_coded(kind), saved.read(kind)
    assert (coded.schema, spelled.schema) == (kind.schema, plain(kind.schema))
    assert coded["antecedent"].to_pylist() == spelled["antecedent"].to_pylist()
    assert len(coded) == saved.summary["rules"]
    assert coded.nbytes < spelled.nbytes / 4
