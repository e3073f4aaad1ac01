"""Makes profiles with roofs, memory traffic and counted work."""

from made_profile import SECOND, MadeProfile

GIGA = 10**9
SIMULATED = "l1d_misses", "l2_misses", "dram_read_bytes", "dram_write_bytes"
# Of one core and of all four: the bandwidth of memory does not grow with them.
LEVELS = {"L1": (1 << 15, 200, 800), "L3": (1 << 25, 80, 320), "memory": (None, 20, 40)}


def made(functions, cpu_seconds=2, roofs=True, source="exact"):
    """A run of two seconds, whose functions have their seconds and counts."""
    profile = MadeProfile()
    process = profile.process()
    thread = profile.thread(process, cpu_ns=cpu_seconds * SECOND)
    totals = {}
    for name, (seconds, counts) in functions.items():
        location = profile.location(name)
        profile.count(location, source, **{k: v for k, v in counts.items() if k not in SIMULATED})
        profile.count(location, "simulated", **{k: v for k, v in counts.items() if k in SIMULATED})
        profile.time(thread, [location], cpu=seconds)
        for quantity, value in counts.items():
            totals[quantity] = totals.get(quantity, 0) + value
    for quantity, value in totals.items():
        counted_by = "hardware" if source == "sampled" else source
        counted_by = "simulated" if quantity in SIMULATED else counted_by
        profile.reading(quantity, value, counted_by, process=process, thread=thread)
    if roofs:
        add_roofs(profile)
    return profile


def add_roofs(profile):
    def add(name, one, every, vector_bits=0, fma=0, **more):
        rates = dict(one_core=one * GIGA, all_cores=every * GIGA, cores=4, cpus=4, busy=0)
        profile.add("roof", host=1, name=name, vector_bits=vector_bits, fma=fma, **rates, **more)

    for name, size in ("dp", 64), ("sp", 32):
        for bits in size, 128, 256:
            for fma in 0, 1:
                rate = 6 * (1 + fma) * bits // size
                add(name, rate, 4 * rate, bits, fma)
    for name, (size, one, every) in LEVELS.items():
        add(name, one, every, cache_bytes=size)


def add_traffic(profile, gigabytes, background=0.001):
    profile.add("memory_meter", host=1, controllers="made", lacks_channels=0)
    for number, amount in enumerate(gigabytes):
        place = dict(host=1, socket=0, number=number, estimate=0, partial=0)
        profile.add("channel", **place, seconds=2, total_bytes=amount * GIGA)
    rates = dict.fromkeys(("least", "most", "most_in_a_channel"), background * GIGA)
    profile.add("background", host=1, cpus=1, seconds=1, busy=0, **rates)


def work(flops, gigabytes, bits=256, fused=1.0, data_in=None, **more):
    """With `data_in`, the simulation has found that all bytes come from that level."""
    if data_in:
        lines = 0 if data_in == "L1" else gigabytes / 64
        more.update(l1d_misses=lines, l2_misses=lines, dram_write_bytes=0,
                    dram_read_bytes=gigabytes if data_in == "memory" else 0)
    accesses = gigabytes * 8 / bits
    counts = dict(flops=flops, fma_operations=fused * flops / 2, load_bytes=gigabytes, **more)
    counts.update(store_bytes=0, loads=accesses, instructions=2 * accesses)
    counts["flops_scalar" if bits == 64 else f"flops_{bits}"] = flops
    return {name: round(value * GIGA) for name, value in counts.items()}
