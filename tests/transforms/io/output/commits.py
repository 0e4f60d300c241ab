"""Small runs to commit, and ways to step into their storage calls."""

import contextlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from pipelines.jobs.job import result_folder
from transforms import UserError
from transforms.io import storage
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import SavedResult
from transforms.io.stores.choosing import store_for
from transforms.options import OutputOptions


class Killed(BaseException):
    pass


def stage(folder, label, tables=("itemsets", "itemsets", "rules")):
    """What `commit` takes. Every shard holds the label. There is also a scratch file, and a failed attempt's shard."""
    shards = {table: [] for table in tables}
    for table in tables:
        shards[table].append(folder.new_shard(table, "csv"))
    names = [*itertools.chain(*shards.values()), folder.new_shard("itemsets", "csv")]
    for path in [*map(folder.staged, names), storage.join(folder.scratch, "deep", "batch")]:
        with storage.create(path) as stream:
            stream.write(label.encode())
    return shards, {"label": label}


def finished(path, label, tables=("itemsets", "recommendations")):
    folder = ResultFolder.claim(str(path), overwrite=True)
    folder.commit(*stage(folder, label, tables))
    return str(path)


def whole_result(path):
    """The label of the result that opens. All its shards must be there."""
    saved = SavedResult.open(path)
    shards = [shard for table in saved.summary["shards"] for shard in saved.shards(table)]
    assert {storage.read(shard) for shard in shards} == {saved.summary["label"].encode()}
    return saved.summary["label"]


def files_in(path):
    return sorted(file.path for file in store_for(path).files_from(f"{path}/"))


def assert_only_the_result(path, *, or_staged=False):
    saved = SavedResult.open(path)
    shards = [shard for table in saved.summary["shards"] for shard in saved.shards(table)]
    files = [file for file in files_in(path) if not (or_staged and "/_staging/" in file)]
    assert files == sorted([*shards, f"{path}/summary.json"])


@contextlib.contextmanager
def intercepted(path, methods, around):
    """Each call of these methods of the path's store becomes `around(call)`."""
    store = store_for(path)
    for name in methods:
        method = getattr(store, name)
        setattr(store, name, lambda *given, method=method, **named: around(lambda: method(*given, **named)))
    try:
        yield
    finally:
        for name in methods:
            delattr(store, name)


def cut_short(path, methods, failing_call, fault, *, has_effect):
    """Overwrites the result, with a fault at one call. `Killed` stops later ones too. Tells if it got that far."""
    numbers, faults = itertools.count(), []

    def around(call):
        number = next(numbers)
        if number == failing_call and has_effect:
            call()
        if number == failing_call or (faults and fault is Killed):
            faults.append(number)
            raise fault
        return call()

    with contextlib.suppress(Killed, KeyboardInterrupt, OSError, UserError), contextlib.ExitStack() as interception:
        with result_folder(OutputOptions(output=path, overwrite=True)) as folder:
            result = stage(folder, "new")
            interception.enter_context(intercepted(path, methods, around))
            folder.commit(*result)
        interception.close()
        assert whole_result(path) == "new", "a commit that reports no fault has succeeded"
    return bool(faults)


def check_every_cut(folder_for, methods, fault, *, has_effect):
    labels = []
    for failing_call in itertools.count():
        path = finished(folder_for(failing_call), "old")
        if not cut_short(path, methods, failing_call, fault, has_effect=has_effect):
            break
        if fault is not Killed:
            assert storage.exists(f"{path}/summary.json")
        labels.append(whole_result(path))
        assert_only_the_result(path, or_staged=True)
        if storage.is_local(path):
            assert_only_the_result(finished(path, "next", ["itemsets"]))
    assert set(labels) == {"old", "new"}
    if fault is Killed:
        assert labels == sorted(labels, reverse=True), "once the new result has won, it stays"


def interleaved(path, methods, tasks, seed):
    """Runs the tasks one storage call at a time, in a seeded order. Gives each one's value, or its `UserError`."""
    chance, turn, own = random.Random(seed), threading.Condition(), threading.local()
    running, current = list(range(len(tasks))), [0]
    switching = chance.choice([0.03, 0.1, 0.5])

    def wait_for_turn():
        assert turn.wait_for(lambda: current[0] == own.number, timeout=60)

    def pass_turn():
        current[0] = chance.choice(running or [None])
        turn.notify_all()

    def around(call):
        if not getattr(own, "is_in_call", True):
            if chance.random() < switching:
                pass_turn()
                wait_for_turn()
            own.is_in_call = True
            try:
                return call()
            finally:
                own.is_in_call = False
        return call()

    def run(number):
        own.number, own.is_in_call = number, False
        with turn:
            wait_for_turn()
            try:
                return tasks[number]()
            except UserError as error:
                return error
            finally:
                running.remove(number)
                pass_turn()

    with intercepted(path, methods, around), ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(run, range(len(tasks))))


def check_overlap(path, methods, seed):
    """An earlier run, two attempts at a later one, and a reader, all at once."""
    path = finished(path, "old")
    early, late = ResultFolder.claim(path, overwrite=True), ResultFolder.claim(path, overwrite=True)
    early_result, late_result = stage(early, "early"), stage(late, "late")
    tasks = [
        lambda: early.commit(*early_result),
        lambda: late.commit(*late_result),
        lambda: late.commit(*late_result),
        lambda: SavedResult.open(path).summary["label"],
    ]
    _, first, second, seen = interleaved(path, methods, tasks, seed)
    early.abandon()
    assert (first, second) == (None, None), seed
    assert seen in ("old", "early", "late"), seed
    assert storage.exists(f"{path}/summary.json"), seed
    assert whole_result(path) == "late", seed
    assert_only_the_result(path, or_staged=True)
