import numpy as np

from transforms.counting import roaring


def test_a_bitmap_travels_in_the_smaller_form_and_arrives_whole():
    draws = np.random.default_rng(1).random(5120)
    flags = np.stack([draws < 0.01, draws < 0.5, draws < 0.999, np.arange(5120) > 3000, draws < 0])
    columns = np.packbits(flags, axis=1, bitorder="little").view(np.uint64)
    bitmaps = roaring.packed(columns)
    assert [isinstance(bitmap, bytes) for bitmap in bitmaps] == [True, False, True, True, True]
    assert max(memoryview(bitmap).nbytes for bitmap in bitmaps) == columns[0].nbytes
    assert np.array_equal(roaring.unpacked(bitmaps, 5120), columns)
