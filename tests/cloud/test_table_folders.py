import pytest

from tests.tables import read_directly, save_delta_table
from transforms import UserError
from transforms.io import storage

LONG = {"basket_column": "order", "item_column": "product"}


def test_a_delta_table_in_a_bucket(bucket, tmp_path):
    for file in save_delta_table(tmp_path / "sales").rglob("*.*"):
        bucket.put(str(file.relative_to(tmp_path)), file.read_bytes())
    bucket.put("sales/_delta_log/_last_checkpoint", (tmp_path / "sales/_delta_log/_last_checkpoint").read_bytes())
    storage.use_options([bucket.flag])
    assert read_directly(bucket.path("sales"), **LONG) == [["a", "b"], ["d"], ["e"]]
    assert read_directly(bucket.path("sales/shop=x*"), **LONG) == [["a", "b"]]
    assert read_directly(bucket.path(""), where="shop=z", **LONG) == [["d"]]


def test_partitions_and_an_iceberg_table_in_a_bucket(bucket):
    for shop in "xy":
        bucket.put(f"hive/shop={shop}/0.csv", f"order,product\n1,{shop}\n".encode())
    bucket.put("ice/data/0.parquet", b"...")
    bucket.put("ice/metadata/v1.metadata.json", b"{}")
    storage.use_options([bucket.flag])
    assert read_directly(bucket.path("hive"), where="shop=y", **LONG) == [["y"]]
    with pytest.raises(UserError, match="Iceberg"):
        read_directly(bucket.path("ice/data"), **LONG)
