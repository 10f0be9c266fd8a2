"""Touchline beside its peers, on one browser and in one run. `make bench` installs them and calls this."""

import argparse
import functools
import os
import shutil
import statistics
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import endpoint
import gateways
import sdks
from contender import Contender, Setting

ROWS = 2000


class QuietFiles(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def site(peers: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(__file__).with_name("pages"), folder, dirs_exist_ok=True)
        shutil.copytree(peers / "node_modules/todomvc/examples/vanillajs", Path(folder, "todomvc"))
        rows = (
            f"<tr><td><a href=#{n}>Item {n}</a><td>{n * 7 % 90} in stock<td><button>Order</button>"
            for n in range(1, ROWS + 1)
        )
        Path(folder, "large.html").write_text(
            f"<!doctype html><h1>Stock</h1><table>{''.join(rows)}</table><p>End of the list"
        )
        with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder)) as server:
            server.handle_error = lambda *_: None  # type: ignore[method-assign]
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()


def compare(title: str, makers: Sequence[Callable[[], Contender]], rounds: int) -> None:
    """Contenders take turns in a rotating order, after a round that is not counted. A wrong result stops the run."""
    with ExitStack() as stack:
        contenders = [stack.enter_context(make()) for make in makers]
        samples: dict[str, dict[str, list[float]]] = {}
        for turn in range(rounds + 1):
            for contender in contenders[turn % len(contenders) :] + contenders[: turn % len(contenders)]:
                for metric, value in contender.round():
                    if turn:
                        samples.setdefault(metric, {}).setdefault(contender.name, []).append(value)
                contender.rest()
    names = [contender.name for contender in contenders]
    print(f"\n| {title} | {' | '.join(names)} |\n|---{'|--:' * len(names)}|")
    for metric, values in samples.items():
        medians = [statistics.median(values[name]) for name in names]
        print(
            f"| {metric} | {' | '.join(f'{median:,.{int(median < 10 and median % 1 > 0)}f}' for median in medians)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="the folder in which npm installed peers.txt and Touchline")
    parser.add_argument("--only", choices=["sdks", "gateways", "endpoint"])
    parser.add_argument("--rounds", type=int, default=9)
    shell = Path("/usr/lib/chromium/chromium-headless-shell")
    parser.add_argument("--browser", default=str(shell) if shell.exists() else shutil.which("chromium"))
    options = parser.parse_args()
    if not options.browser or options.rounds < 1:
        parser.error("give a --browser, and --rounds of 1 or more")
    print(f"Medians of {options.rounds} rounds on {os.cpu_count()} cores, with {options.browser}")
    with site(options.peers) as url, tempfile.TemporaryDirectory() as home:
        setting = Setting(options.peers.resolve(), options.browser, url, Path(home))
        for suite in (sdks, gateways, endpoint):
            if options.only in (None, suite.__name__):
                compare(suite.TITLE, suite.contenders(setting), options.rounds)


if __name__ == "__main__":
    main()
