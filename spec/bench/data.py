"""Generating and loading data, beside the tools that people would use otherwise."""

import argparse
import os
import statistics
import tempfile
from functools import partial

from clients import WORKLOADS, Clients, measure, number_in
from figures import LEAST_ROUNDS, in_rounds, ratio, row, table
from servers import psql


def generate(clients: Clients, options: argparse.Namespace) -> None:
    def seconds(scale: str, threads: int, tool: str) -> float:
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            if tool == "dbgen":
                words = ["-q", "-f", "-s", scale, "-b", str(options.dbgen.resolve().parent / "dists.dss")]
                return measure([str(options.dbgen.resolve()), *words], cwd=folder).wall_s
            if tool == "tpchgen-cli":
                return measure([options.tpchgen, "-s", scale, "-o", folder, "--num-threads", str(threads)]).wall_s
            ours = [clients.benchbox, "generate", "tpch", "--scale", scale, "-o", folder, "--threads", str(threads)]
            return measure(ours).wall_s

    table("Generating TPC-H", "Scale", "Threads", "benchbox", "Times as fast as tpchgen-cli", "As dbgen")
    for scale in ("0.01", "1"):
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            tools = ["benchbox", "tpchgen-cli", *(["dbgen"] if options.dbgen and threads == 1 else [])]
            times = in_rounds(tools, options.rounds or LEAST_ROUNDS, partial(seconds, scale, threads))
            ratios = (
                ratio(times[peer], times["benchbox"]) if peer in times else "" for peer in ("tpchgen-cli", "dbgen")
            )
            row(scale, threads, f"{statistics.median(times['benchbox']):.2f} s", *ratios)


def duckdb_tpch(clients: Clients, options: argparse.Namespace) -> None:
    """Each time is that of a whole process, which makes a new file with the same library."""

    def seconds(tool: str) -> float:
        theirs = [str(WORKLOADS / "duckdb_dbgen.lua"), "--set", f"extension={options.duckdb_tpch}"]
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            flags = ["-p", f"duckdb:{folder}/tpch.db", "--scale", "1", "--phases", "setup", "-o", "/dev/null"]
            return measure([clients.benchbox, *(["tpch"] if tool == "benchbox" else theirs), *flags]).wall_s

    table("TPC-H at scale 1 into DuckDB, generating included", "benchbox", "Times as fast as DuckDB's dbgen")
    tools = ["benchbox", *(["dbgen"] if options.duckdb_tpch else [])]
    times = in_rounds(tools, options.rounds or LEAST_ROUNDS, seconds)
    speed = ratio(times["dbgen"], times["benchbox"]) if "dbgen" in times else ""
    row(f"{statistics.median(times['benchbox']):.1f} s", speed)


def loading(clients: Clients, options: argparse.Namespace) -> None:
    """TPC-H's lineitem as CSV with a header. The peers are psql's \\copy, and DuckDB's COPY with its options given."""
    table("Loading a clean CSV file", "Platform", "Rows", "db:load", "Over the engine's own COPY")
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        measure([options.tpchgen, "csv", "-s", "0.2", "--tables", "lineitem", "-o", folder])
        path = f"{folder}/lineitem.csv"

        def seconds(platform: str, way: str) -> float:
            words = [str(WORKLOADS / "loading.lua"), "-p", platform, "--set", f"file={path}", "--set", f"way={way}"]
            clients.bundle.unlink(missing_ok=True)  # A run that measures nothing does not replace one that did.
            measure([clients.benchbox, *words, "--phases", "setup", "-o", str(clients.bundle)])
            if way == "psql":
                copy = f"\\copy loaded FROM '{path}' (FORMAT csv, HEADER)"
                return (
                    number_in(r"Time: ([\d.]+)", measure(["psql", "-Xq", "-c", "\\timing", "-c", copy]).output) / 1000
                )
            return clients.last_bundle()["tables"]["loaded"]["load_ms"] / 1000

        with open(path, "rb") as file:
            rows = sum(1 for _ in file) - 1
        for platform, peer in (("duckdb", "copy"), ("postgres", "psql")):
            times = in_rounds(("load", peer), options.rounds or 10, partial(seconds, platform))
            row(platform, f"{rows:,}", f"{statistics.median(times['load']):.2f} s", ratio(times["load"], times[peer]))
    psql("DROP TABLE loaded")
