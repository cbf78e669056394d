"""Peak memory with many connections, users, rows and iterations."""

import argparse
import tempfile
from pathlib import Path

from clients import TOOLS, Clients, Load, measure, number_in
from figures import row, table


def memory(clients: Clients, _: argparse.Namespace) -> None:
    table("Peak memory", "Case", "Peak")
    for tool in TOOLS:
        usage = measure(clients.command(tool, Load("point", 500, seconds=3)))
        row(f"500 connections of {tool}", f"{usage.peak_mib:.0f} MiB")
    for connections in (4, 64):
        usage = clients.run("shared_rows", f"--connections {connections} --threads 4 --duration 2s")
        row(f"`ctx.data` of 200,000 rows, {connections} connections, 4 threads", f"{usage.peak_mib:.0f} MiB")
    row("100,000 serial iterations", f"{clients.run('select1', '--iterations 100000').peak_mib:.0f} MiB")


def traffic(clients: Clients, _: argparse.Namespace) -> None:
    def run(workload: str, flags: str) -> tuple[float, dict]:
        return clients.run(workload, flags).peak_mib, clients.last_bundle()

    table("100,000 users who think for 20 s, on 32 connections", "Think time", "Requests/s", "Of 5,000", "Peak memory")
    for think in ("fixed", "exponential"):
        peak_mib, bundle = run("users", f"--set think={think}")
        rate = bundle["phases"]["throughput_test"]["stages"][0]["throughput_per_s"]
        row(think, f"{rate:,.0f}", f"{rate / 5000:.3f}", f"{peak_mib:.0f} MiB")
    table("--find-rate on 8 connections that each sleep 20 ms", "Limit", "Found", "Of 400", "Stages")
    for limit in ("p99_ms=50", "p99_ms=1000"):
        bundle = run("sleep", f"--find-rate --threshold {limit}")[1]
        found = bundle["summary"]["metrics"][0]["value"]
        row(limit, found, f"{found / 400:.2f}", len(bundle["phases"]["throughput_test"]["stages"]))


def logs(clients: Clients, options: argparse.Namespace) -> None:
    def entries(number: int) -> str:
        """Four sessions in five read; the fifth writes. One statement in a hundred has a shape of its own."""
        start = f"2024-01-31 10:00:00.000 UTC [{number // 50}] "
        timed = f"{start}LOG:  duration: 0.052 ms  "
        if number % 100 == 1:
            return f"{timed}statement: SELECT count(*) FROM temp_{number}\n"
        if number % 5:
            read = (
                f"{timed}execute S_1: SELECT id, name, total\n\tFROM orders_{number % 20} WHERE id = $1 AND tag = $2\n"
            )
            return f"{read}{start}DETAIL:  parameters: $1 = '{number}', $2 = '{number * 7919:032x}'\n"
        steps = (
            "BEGIN",
            f"UPDATE stock SET n = n - 1 WHERE id = {number}",
            f"INSERT INTO sales VALUES ({number})",
            "END",
        )
        return "".join(f"{timed}statement: {step}\n" for step in steps)

    table("Importing a PostgreSQL log", "Size", "Statements", "Processor time", "Peak memory")
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        log, number = Path(folder) / "server.log", 0
        with log.open("wb") as file:
            while file.tell() < 1 << 30:
                file.write("".join(map(entries, range(number, number + 10000))).encode())
                number += 10000
        usage = measure([clients.benchbox, "import", str(log), "--writes", "-o", f"{folder}/scenario"])
        statements = number_in(r"covering \d+ of (\d+)", usage.output.replace(",", ""))
        size = f"{log.stat().st_size / 1e9:.2f} GB"
        row(size, f"{statements:,.0f}", f"{usage.cpu_s:.0f} s", f"{usage.peak_mib:.0f} MiB")
