"""The SDK among threads, signals, forks and event loops."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from rig import eventually, have_exited, run, started

import touchline
import touchline.aio

WAITING = "(console.log('waiting'), window.released)"


def test_other_threads_run_during_a_wait(web):
    with web.events("console") as events, ThreadPoolExecutor() as pool:
        waiter = pool.submit(web.wait_for_function, WAITING, timeout=0)
        next(events)
        web.evaluate("released = true")
        waiter.result()


def test_threads_share_a_client(touchline_client):
    def count_to(number):
        with touchline_client.browser() as page:
            page.goto("data:text/html,<button onclick='this.textContent++'>0</button>")
            for _ in range(number):
                page.get_by_role("button").click()
            return int(page.get_by_role("button").text())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_to, range(1, 7))) == list(range(1, 7))


@pytest.fixture
def ctrl_c_is_heard():
    # A shell's background job starts with SIGINT ignored, and Python leaves it so.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_ctrl_c_interrupts_a_wait_and_the_page_goes_on(web, ctrl_c_is_heard):
    with web.events("console") as events:
        threading.Thread(target=lambda: (next(events), os.kill(os.getpid(), signal.SIGINT))).start()
        with pytest.raises(KeyboardInterrupt):
            web.wait_for_function(WAITING, timeout=0)
    assert web.evaluate("1 + 1") == 2


def test_a_cancelled_action_is_not_carried_out_later():
    async def main():
        async with touchline.aio.connect() as client, client.browser() as page:
            await page.goto("data:text/html,<button id=b disabled onclick='this.textContent++'>0</button>")
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(page.locator("#b").click(timeout=0), 0.2)
            # Input takes turns, so this one runs once the other is over.
            await page.keyboard.press("Shift")
            await page.evaluate("b.disabled = false")
            await page.locator("#b").click()
            assert await page.locator("#b").text() == "1"

    asyncio.run(main())


def test_calls_overlap_on_one_loop():
    async def main():
        async with await touchline.aio.connect() as client:
            first, second = await asyncio.gather(client.browser(), asyncio.create_task(client.browser()))
            async with first.events("console") as events:
                waiter = asyncio.create_task(first.wait_for_function(WAITING, timeout=0))
                await anext(events)
                assert await second.evaluate("1 + 1") == 2 and not waiter.done()
                await first.evaluate("released = true")
                await waiter
            with pytest.raises(TypeError, match="imported"):
                touchline.expect(first.locator("p"))

    asyncio.run(main())


FORKS = """
import asyncio, multiprocessing, os, sys, touchline, touchline.aio

def work(number):
    with client.browser() as own:
        return own.evaluate("n => n * 2", number) + page.evaluate("base")

async def fresh():
    async with touchline.aio.connect() as client, client.browser() as page:
        return await page.evaluate("'fresh'")

with touchline.connect() as client, client.browser() as page, page.events() as events:
    page.evaluate("base = 100")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(work, [1, 2, 3]) == [102, 104, 106]
    if os.fork() == 0:
        assert asyncio.run(fresh()) == "fresh"
        sys.exit()
    assert os.wait()[1] == 0
    print(page.evaluate("base"))
"""


def test_forked_children_use_the_client_and_leave_it_to_the_parent():
    assert run([sys.executable, "-W", "ignore", "-c", FORKS], timeout=120) == "100\n"


LINGERING_CHILD = """
import os, sys, touchline
page = touchline.connect().browser()
if os.fork() == 0:
    print(os.getpid(), flush=True)
sys.stdin.read()
"""


def test_a_forked_child_does_not_keep_a_killed_parents_browser():
    with started([sys.executable, "-c", LINGERING_CHILD], stdin=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        others = [each for each in psutil.Process(parent.pid).children(recursive=True) if each != child]
        parent.kill()
        eventually(lambda: have_exited(others))
        assert len(others) > 2 and not have_exited([child])


def test_a_closed_client_says_so():
    with touchline.connect() as client:
        page = client.browser()
    with pytest.raises(touchline.UnavailableError, match="closed"):
        page.title()
    page.close()
    client.close()


def test_the_interpreter_outlasts_the_thread_that_woke_its_loop():
    script = """if True:
        import asyncio, os, time, touchline.aio

        class SlowToReturn(asyncio.SelectorEventLoop):
            def call_soon_threadsafe(self, *arguments):
                super().call_soon_threadsafe(*arguments)
                os.write(1, b"(")
                time.sleep(0.5)
                os.write(1, b")")

        async def main():
            await (await touchline.aio.connect()).close()

        SlowToReturn().run_until_complete(main())
    """
    said = run([sys.executable, "-c", script])
    assert said.count("(") == said.count(")") == 2
