"""Marks ten steps, and pauses the trace for the fourth to the seventh."""

import fathom

for step in range(1, 11):
    if step == 4:
        fathom.trace_pause()
    if step == 8:
        fathom.trace_resume()
    with fathom.region("step"):
        pass
