"""Profiles of parallel jobs made by hand, in which every time is known."""

from made_profile import SECOND, MadeProfile


def ns(seconds):
    return round(seconds * SECOND)


class MadeJob(MadeProfile):
    """A program, a.c, whose workers all run for `seconds`. A place is (function, line)."""

    def __init__(self, ranks, threads=1, seconds=2.0, path="job.fathom", source="", **run):
        super().__init__(path, **{"counters": "off", "wall_ns": ns(seconds), **run})
        self.file = self.add("file", path="/src/a.c")
        self.add("file_text", file=self.file, text=source.encode())
        self.known = {}
        self.processes, self.workers = [], []
        life = dict(start_ns=SECOND, end_ns=SECOND + ns(seconds))
        for rank in range(ranks or 1):
            pid = 1000 * (rank + 1)
            identity = dict(host=1, pid=pid, rank=rank if ranks else None, program="./a.out")
            process = self.add("process", **identity, translated=0, complete=1, **life)
            self.processes.append(process)
            for number in range(threads):
                self.workers.append(self.add("thread", process=process, tid=pid + number, **life))

    def intern(self, table, **columns):
        key = (table, *columns.items())
        if key not in self.known:
            self.known[key] = self.add(table, **columns)
        return self.known[key]

    def place(self, name, line, spinning=0):
        function = self.intern("function", module=self.module, name=name, file=self.file)
        where = dict(function=function, file=self.file, line=line)
        return self.intern("location", **where, spinning=spinning)

    def context(self, stack):
        context = None
        for place in stack:
            context = self.intern("context", parent=context, location=self.place(*place))
        return context

    def compute(self, worker, stack, cpu=0.0, asleep=0.0, preempted=0.0):
        spent = dict(cpu_ns=ns(cpu), off_cpu_ns=ns(asleep + preempted), preempted_ns=ns(preempted))
        who = dict(thread=self.workers[worker], context=self.context(stack))
        self.add("context_time", **who, samples=round(100 * (cpu + asleep)), **spent)

    def call(self, worker, stack, operation, kind, seconds, calls=1, sent=0, received=0):
        what = {"operation": operation, "class": kind}
        site = self.intern("site", **what, location=self.place(*stack[-1]))
        who = dict(site=site, thread=self.workers[worker], context=self.context(stack))
        each = ns(seconds / calls)
        times = dict(total_ns=ns(seconds), min_ns=each, max_ns=each)
        self.add("site_time", **who, calls=calls, sent_bytes=sent, received_bytes=received, **times)
        return site

    def transfer(self, rank, peer, site, size):
        who = dict(process=self.processes[rank], peer_rank=peer, site=site)
        self.add("transfer", **who, operations=1, bytes=size)
