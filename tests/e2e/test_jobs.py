"""Whole jobs: a dump for each rank, read together."""
import gzip
import json
import os
import socket

import pytest
from harness import functions, need


def mpirun(work, ranks, *command, **settings):
    """Measures a job's ranks, and not mpirun itself, into the folder `dumps`."""
    (work.path / "dumps").mkdir()
    variables = work.preloaded("dumps/%h-%r.txt", **settings)
    work.run(need("mpirun"), *(["--allow-run-as-root"] if os.geteuid() == 0 else []),
             "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", ranks,
             *(word for name, value in variables.items() for word in ("-x", f"{name}={value}")),
             *command)


def test_a_real_mpi_job(work, build):
    mpirun(work, 4, build("sharing/job.c", compiler=need("mpicc")), functions="solve,MPI_Barrier",
           trace="all")
    dumps = work.path / "dumps"
    files = [dumps / f"{socket.gethostname()}-{rank}.txt" for rank in range(4)]
    assert sorted(dumps.glob("*.txt")) == files
    files[1].with_suffix(".txt.gz").write_bytes(gzip.compress(files[1].read_bytes()))
    files[1].unlink()

    report = work.report("--by", "rank", dump="dumps")
    for name in ("solve", "MPI_Barrier"):
        assert [(row["rank"], row["calls"]) for row in functions(report)[name]["by"]] \
            == [(rank, 5) for rank in range(4)]
    (solve,) = [row for row in report["imbalance"] if row["function"] == "solve"]
    assert solve["outliers"][0]["rank"] == 2

    work.monitorprof("merge", "dumps", "-o", "job.txt")
    result = work.json("diff", "dumps", "job.txt")
    assert (result["before"]["runs"], result["after"]["runs"]) == (1, 1)
    assert functions(result)["solve"]["total_ns"]["change_percent"] == pytest.approx(0, abs=1e-6)

    trace = work.monitorprof("export", "dumps", "--format", "chrome", "-f", "solve")
    calls = [event for event in json.loads(trace.stdout)["traceEvents"] if event["ph"] == "X"]
    assert (len(calls), len({call["pid"] for call in calls}), trace.stderr) == (20, 4, "")


def test_slurms_variables_give_the_ranks(work, build):
    (work.path / "dumps").mkdir()
    for rank in range(3):
        work.measure(build("sharing/orders.c"), rank + 1, output="dumps/%r.txt",
                     env={"SLURM_PROCID": rank, "SLURM_NTASKS": 3, "SLURM_JOB_ID": 77})
    assert sorted(os.listdir(work.path / "dumps")) == ["0.txt", "1.txt", "2.txt"]
    malloc = functions(work.report("--by", "rank", dump="dumps"))["malloc"]
    assert [(row["rank"], row["calls"]) for row in malloc["by"]] == [(0, 4), (1, 8), (2, 12)]


def test_mpiruns_rank_wins_over_that_of_the_batch_script(work, build):
    work.measure(build("sharing/orders.c"), output="%r.txt",
                 env={"SLURM_PROCID": 0, "OMPI_COMM_WORLD_RANK": 5})
    assert work.report(dump="5.txt")["processes"][0]["rank"] == 5
