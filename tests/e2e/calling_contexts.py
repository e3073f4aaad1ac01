"""Reads the calling-context trees of a profile, through its SQL views."""

import collections
import contextlib
import sqlite3

Time = collections.namedtuple("Time", "thread process path samples cpu off_cpu")
Thread = collections.namedtuple("Thread", "id name wall cpu")
CUT = "[unknown callers]"

CONTEXTS = """
SELECT context_id, parent_id, location_id FROM contexts ORDER BY context_id
"""
TIMES = """
SELECT thread_id, process_id, context_id, samples, times.cpu_seconds, off_cpu_seconds
FROM times JOIN threads USING (thread_id)
"""


class Trees:
    """`times` have a path of function names from the root, which is empty for unsampled time."""

    def __init__(self, profile):
        with contextlib.closing(sqlite3.connect(profile)) as database:
            query = database.execute
            functions = {None: ()}
            for location, inlined_at, name in query(
                "SELECT location_id, inlined_at, function FROM locations ORDER BY location_id"
            ):
                functions[location] = functions[inlined_at] + (name,)
            paths = {None: ()}
            for context, parent, location in query(CONTEXTS):
                paths[context] = paths[parent] + functions[location]
            self.context_count = len(paths) - 1
            self.times = [Time(t, p, paths[c], *rest) for t, p, c, *rest in query(TIMES)]
            self.threads = [
                Thread(*row)
                for row in query("SELECT thread_id, name, wall_seconds, cpu_seconds FROM threads")
            ]
            self.notes = [message for message, in query("SELECT message FROM notes")]
            self.lost = query("SELECT total(count) FROM lost_sample").fetchone()[0]

    def under(self, *chain):
        """The times whose path has these functions, one directly calling the next."""
        return [
            time
            for time in self.times
            if any(time.path[i:i + len(chain)] == chain for i in range(len(time.path)))
        ]

    def cpu(self, *chain):
        return sum(time.cpu for time in self.under(*chain))

    def off_cpu(self, *chain):
        return sum(time.off_cpu for time in self.under(*chain))

    def unsampled_cpu(self):
        return sum(time.cpu for time in self.times if not time.path)

    def total_cpu(self):
        return sum(time.cpu for time in self.times)
