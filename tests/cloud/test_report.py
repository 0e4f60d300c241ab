from pipelines import mine
from tests.oracle import SHOP


def test_a_report_is_made_from_a_bucket_and_written_to_it(cloud, tmp_path):
    result = mine(SHOP, min_count=2, min_confidence=0.5, output=tmp_path / "out")
    result.report(tmp_path / "expected.html")
    for path in (tmp_path / "out").rglob("*.*"):
        cloud.put(path.relative_to(tmp_path).as_posix(), path.read_bytes())
    cloud.put("r.html", (tmp_path / "expected.html").read_bytes()[:1000])
    cloud.python("-m", "pipelines.report", "--input=gs://shop/out", "--output=gs://shop/r.html", "--overwrite")
    assert cloud.get("r.html") == (tmp_path / "expected.html").read_bytes()
