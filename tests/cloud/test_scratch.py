def test_mine_leaves_nothing_in_temp_location(cloud):
    cloud.put("temp/notes.txt", b"kept")
    call = "mine([['a', 'b']], min_count=1, pipeline_options={'temp_location': 'gs://shop/temp'})"
    assert cloud.python("-c", f"from pipelines import mine; print(len({call}.itemsets))").stdout == "3\n"
    assert cloud.names("temp/") == ["temp/notes.txt"]
