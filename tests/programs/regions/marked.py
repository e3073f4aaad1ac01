import asyncio
import threading

import fathom


@fathom.region("decorated")
def factorial(n):
    return n * factorial(n - 1) if n else 1


@fathom.region("awaited")
async def nap():
    await asyncio.sleep(0.02)


def fail():
    try:
        with fathom.region("gr\u00f6\u00dfe"):  # with
            raise KeyError
    except KeyError:
        pass


fathom.begin("whole")
thread = threading.Thread(target=fail)
thread.start()
thread.join()
fail()
asyncio.run(nap())
print(factorial(4), *(value is None for value in fathom.read("wall_ns", "no such count")))
fathom.end("whole")
