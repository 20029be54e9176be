import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from fairgaze import InputError
from fairgaze.detection import cluster
from fairgaze.detection.work import Job, Task
from tests import spots
from tests.spots import measure_files

pytest.importorskip("distributed", reason="needs the cluster extra")
SETTINGS = [spots.Spots.defaults]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


@pytest.fixture
def two_workers(tmp_path):
    """A real scheduler's address, its workers' processes, and the folder where they sign in."""
    log, card = tmp_path / "log", tmp_path / "scheduler.json"
    log.mkdir()
    environment = os.environ | {"SPOTS_LOG": str(log), "PYTHONPATH": str(Path(__file__).parents[2])}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", card]
    worker = ["worker", "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *common], env=environment, stderr=subprocess.DEVNULL)
        for command in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        wait_for(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes, log
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_table_equals_the_local_one_though_a_worker_is_killed(tmp_path, two_workers, monkeypatch):
    address, (_, victim, survivor), log = two_workers
    monkeypatch.chdir(tmp_path)  # the workers are somewhere else
    paths = [*spots.album(Path("photos"), 80), "missing.png"]
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(measure_files, paths, "tests.spots:Slow", SETTINGS, cluster=address)
        wait_for(lambda: (log / str(victim.pid)).exists() or run.done())
        victim.kill()
        assert not run.done()
        table = run.result()
    pd.testing.assert_frame_equal(table, measure_files(paths, spots.Spots(), SETTINGS), check_exact=True)
    assert (log / str(survivor.pid)).exists()


def test_a_lost_scheduler_is_named(tmp_path, two_workers, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    address, (scheduler, *_), log = two_workers
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(measure_files, spots.album(tmp_path, 200), "tests.spots:Slow", SETTINGS, cluster=address)
        wait_for(lambda: any(log.iterdir()) or run.done())
        scheduler.kill()
        with pytest.raises(InputError, match="the scheduler was lost"):
            run.result(timeout=120)


def test_a_worker_without_the_storage_or_the_same_code_stops_the_run(tmp_path):
    with pytest.raises(InputError, match="a worker does not see this file"):
        cluster._measure_there(b"", None, [Task(str(tmp_path / "a.png"), 100, False)])
    with pytest.raises(InputError, match="another version"):
        cluster._measure_there(cluster.pickled(Job("threshold", ())), "another fingerprint", [])


def test_no_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(InputError, match="no Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        measure_files(["a.png"], spots.Spots(), SETTINGS, cluster=f"127.0.0.1:{deaf.getsockname()[1]}")
