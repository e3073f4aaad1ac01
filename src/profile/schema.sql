-- The tables of a profile. They are fathom's own and may change with user_version; users query
-- views.sql. Times are nanoseconds; instants are of the host's CLOCK_MONOTONIC, and its
-- clock_offset_ns aligns them with other hosts'. NULL means unknown, never zero. Ids run from 1 with
-- no gaps. Measurements are only appended, and summed when read, so merging is renumbering:
-- a column that holds ids has their table's name or says REFERENCES, and merge_rows.c has a rule for
-- each table.

PRAGMA page_size = 1024; -- most tables of most profiles are short
PRAGMA application_id = 0x4654484d;
PRAGMA user_version = 1;

-- The run ----------------------------------------------------------------------------------------

CREATE TABLE run(
    fathom_version TEXT NOT NULL,
    job TEXT,                      -- shared by the parts of one parallel job
    ranks INTEGER,                 -- that the job had; fewer may have been measured
    started_unix INTEGER,          -- seconds since 1970
    start_ns INTEGER NOT NULL,
    wall_ns INTEGER NOT NULL,
    exit_status INTEGER,           -- as the shell gives it: 128 + signal after a signal
    signal INTEGER,
    complete INTEGER NOT NULL,
    counters TEXT NOT NULL,        -- the source that was used: exact, hardware or off
    event_set TEXT,
    events TEXT,                   -- as given to -e
    sample_period_ns INTEGER);

CREATE TABLE argument(position INTEGER PRIMARY KEY, text TEXT NOT NULL);

-- What tells runs apart: kernel, compiler flags, OpenMP and MPI settings.
CREATE TABLE setting(host INTEGER, section TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL);

-- The user's own sets and metrics, so that they also show where those files are missing.
CREATE TABLE catalog_file(path TEXT NOT NULL, text TEXT NOT NULL);

-- kind: native, slowdown, partial, daemon or warning.
CREATE TABLE note(process INTEGER, kind TEXT NOT NULL, message TEXT NOT NULL, remedy TEXT);

-- Who ran ----------------------------------------------------------------------------------------

CREATE TABLE host(
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    cpu TEXT,
    cpus INTEGER,
    vector_bits INTEGER,           -- of the widest floating-point vectors
    booted_unix_ns INTEGER,        -- the time of day at which its CLOCK_MONOTONIC was 0
    clock_offset_ns INTEGER NOT NULL DEFAULT 0);

CREATE TABLE process(
    id INTEGER PRIMARY KEY,
    host INTEGER NOT NULL,
    pid INTEGER NOT NULL,
    parent_pid INTEGER,
    rank INTEGER,
    program TEXT NOT NULL,
    translated INTEGER NOT NULL,
    start_ns INTEGER,
    end_ns INTEGER,
    exit_status INTEGER,
    complete INTEGER NOT NULL,
    init_end_ns INTEGER,           -- when its parallel runtime had started,
    finalize_start_ns INTEGER);    -- and when it began to stop

CREATE TABLE thread(
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL,
    tid INTEGER NOT NULL,
    name TEXT,
    start_ns INTEGER,
    end_ns INTEGER,
    cpu_ns INTEGER);

-- Lists of CPUs and of memory nodes are like 0-3,8.
CREATE TABLE process_placement(
    process INTEGER NOT NULL,
    partial INTEGER NOT NULL,      -- it did not exit, so the figures are those of the last look
    peak_bytes INTEGER NOT NULL,
    read_bytes INTEGER,            -- all four with those of the children that it waited for
    written_bytes INTEGER,
    storage_read_bytes INTEGER,
    storage_written_bytes INTEGER,
    cpu_nodes TEXT,                -- these four only where there are several nodes
    memory_nodes TEXT,
    located_bytes INTEGER,
    remote_bytes INTEGER);

-- As of the last look at the thread.
CREATE TABLE thread_placement(
    thread INTEGER NOT NULL,
    binding TEXT,
    seen_on TEXT,
    migrations INTEGER,
    crowded_ns INTEGER NOT NULL);  -- lost to other threads on its core, while other cores idled

-- members: ranks of the job in the communicator's order, as ranges such as 0-511,1024.
CREATE TABLE communicator(id INTEGER PRIMARY KEY, name TEXT, members TEXT NOT NULL);

-- Counts -----------------------------------------------------------------------------------------

CREATE TABLE quantity(id INTEGER PRIMARY KEY, name TEXT NOT NULL);

-- A reading belongs to the narrowest of host, process, thread and region that is set. A scope with
-- no value of its own has the sum of those inside it, and else the reason of the one around it.
CREATE TABLE reading(
    host INTEGER NOT NULL,
    process INTEGER,
    thread INTEGER,
    region INTEGER,
    quantity INTEGER NOT NULL,
    value,                         -- an integer for a count; NULL if absent
    source TEXT,                   -- exact, hardware, kernel or sampled
    estimate INTEGER NOT NULL,     -- scaled up from the time that it was counted
    partial INTEGER NOT NULL,      -- covers only part of its scope
    reason TEXT,
    remedy TEXT);

-- Code -------------------------------------------------------------------------------------------

CREATE TABLE module(id INTEGER PRIMARY KEY, path TEXT NOT NULL, build_id TEXT);

CREATE TABLE file(id INTEGER PRIMARY KEY, path TEXT NOT NULL);

-- Captured when the run is collected, in whatever encoding it had.
CREATE TABLE file_text(file INTEGER PRIMARY KEY ON CONFLICT IGNORE, text BLOB NOT NULL);

CREATE TABLE function(
    id INTEGER PRIMARY KEY,
    module INTEGER NOT NULL,
    name TEXT NOT NULL,
    file INTEGER,
    line INTEGER);

CREATE TABLE location(
    id INTEGER PRIMARY KEY,
    function INTEGER NOT NULL,     -- the innermost one, if code was inlined
    file INTEGER,
    line INTEGER,
    inlined_at INTEGER REFERENCES location, -- of the call that was inlined; a smaller id
    spinning INTEGER NOT NULL);    -- a parallel runtime's busy wait

-- Zeros are left out. With no process, the count is of several.
CREATE TABLE location_count(
    location INTEGER NOT NULL,
    process INTEGER,
    quantity INTEGER NOT NULL,
    value INTEGER NOT NULL,
    sampled INTEGER NOT NULL);

-- Addresses are the module's own. An instruction belongs to the smallest loop around it.
CREATE TABLE loop(
    id INTEGER PRIMARY KEY,
    location INTEGER NOT NULL,
    start_address INTEGER NOT NULL,
    end_address INTEGER NOT NULL,
    iterations INTEGER NOT NULL);

CREATE TABLE loop_count(loop INTEGER NOT NULL, quantity INTEGER NOT NULL, value INTEGER NOT NULL);

-- Time -------------------------------------------------------------------------------------------

-- The calling-context tree: one row for each stack frame, whose location gives the inlined ones.
CREATE TABLE context(
    id INTEGER PRIMARY KEY,
    parent INTEGER REFERENCES context, -- a smaller id
    location INTEGER NOT NULL,
    address INTEGER);

-- Self time. With no context, it is time of the thread that no stack was seen for.
CREATE TABLE context_time(
    thread INTEGER NOT NULL,
    context INTEGER,
    samples INTEGER NOT NULL,
    cpu_ns INTEGER NOT NULL,
    off_cpu_ns INTEGER NOT NULL,
    preempted_ns INTEGER NOT NULL DEFAULT 0); -- the part of off_cpu_ns that it was ready to run

CREATE TABLE lost_sample(process INTEGER NOT NULL, count INTEGER NOT NULL);

-- Regions and operations of parallel runtimes ----------------------------------------------------

-- A label has a row for each place at which some thread first began it.
CREATE TABLE region(
    id INTEGER PRIMARY KEY,
    label TEXT NOT NULL,
    number INTEGER,                -- libhpm's section id
    caller TEXT,                   -- the function that began it
    file INTEGER,
    line INTEGER,
    end_line INTEGER);

-- Its counts are readings. Exact counts of zero are left out, but for that of instructions.
CREATE TABLE region_time(
    region INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    wall_ns INTEGER NOT NULL,
    exclusive_ns INTEGER NOT NULL,
    recursive_ns INTEGER NOT NULL, -- the durations of calls inside another, which wall_ns leaves out
    cpu_ns INTEGER,
    min_ns INTEGER NOT NULL,
    max_ns INTEGER NOT NULL,
    squared_ns REAL NOT NULL,      -- the sum of squared durations
    pair_ns REAL NOT NULL,         -- the calibrated cost of a begin and an end
    overhead_ns INTEGER NOT NULL,  -- fathom's part of wall_ns
    left_open INTEGER NOT NULL);   -- how many of the calls

CREATE TABLE site(
    id INTEGER PRIMARY KEY,
    operation TEXT NOT NULL,
    class TEXT NOT NULL,
    location INTEGER);

CREATE TABLE site_time(
    site INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    context INTEGER,
    communicator INTEGER,
    calls INTEGER NOT NULL,
    sent_bytes INTEGER NOT NULL,
    received_bytes INTEGER NOT NULL,
    total_ns INTEGER NOT NULL,
    min_ns INTEGER,
    max_ns INTEGER);

CREATE TABLE transfer(
    process INTEGER NOT NULL,
    peer_rank INTEGER NOT NULL,
    site INTEGER,
    operations INTEGER NOT NULL,
    bytes INTEGER NOT NULL);

-- The machines themselves ------------------------------------------------------------------------

-- Memory traffic is the whole host's. With a reason, it was not counted.
CREATE TABLE memory_meter(
    host INTEGER NOT NULL,
    controllers TEXT,
    lacks_channels INTEGER NOT NULL,
    reason TEXT,
    remedy TEXT);

CREATE TABLE memory_note(host INTEGER NOT NULL, message TEXT NOT NULL);

CREATE TABLE channel(
    host INTEGER NOT NULL,
    socket INTEGER NOT NULL,
    number INTEGER NOT NULL,
    seconds REAL,
    total_bytes REAL,
    read_bytes REAL,               -- NULL where reads and writes are counted together
    write_bytes REAL,
    estimate INTEGER NOT NULL,
    partial INTEGER NOT NULL,
    reason TEXT);

-- Bytes a second under a load that touches no memory.
CREATE TABLE background(
    host INTEGER NOT NULL,
    cpus INTEGER NOT NULL,
    seconds REAL NOT NULL,
    least REAL NOT NULL,
    most REAL NOT NULL,
    most_in_a_channel REAL NOT NULL,
    busy INTEGER NOT NULL);

-- FLOPs a second if vector_bits is not 0, else bytes. Levels of memory go from near to far.
CREATE TABLE roof(
    host INTEGER NOT NULL,
    name TEXT NOT NULL,
    vector_bits INTEGER NOT NULL,
    fma INTEGER NOT NULL,
    cache_bytes INTEGER,
    data_bytes INTEGER,
    kernel TEXT,
    one_core REAL NOT NULL,
    all_cores REAL NOT NULL,
    cores INTEGER NOT NULL,
    cpus INTEGER NOT NULL,
    busy INTEGER NOT NULL);

-- Over time --------------------------------------------------------------------------------------

-- One quantity of a host, process, thread, function or device (such as a memory channel).
CREATE TABLE series(
    id INTEGER PRIMARY KEY,
    host INTEGER NOT NULL,
    process INTEGER,
    thread INTEGER,
    function INTEGER,
    device TEXT,
    quantity INTEGER NOT NULL,
    source TEXT NOT NULL);

CREATE TABLE series_point(
    series INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    value NOT NULL);

-- The trace of one program of a process, and its clock. A row with no process says only that the
-- run was traced.
CREATE TABLE trace(
    id INTEGER PRIMARY KEY,
    process INTEGER,
    origin_ticks INTEGER NOT NULL,
    origin_ns INTEGER NOT NULL,
    ns_per_tick REAL NOT NULL,
    end_ns INTEGER);               -- of the program; NULL if the trace stopped before

-- What the numbers in a trace's chunks stand for. A name is a site or a region.
CREATE TABLE trace_name(
    trace INTEGER NOT NULL,
    number INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    site INTEGER,
    region INTEGER,
    communicator INTEGER,
    open_ticks INTEGER);           -- the start of a call that never returned

CREATE TABLE trace_group(
    trace INTEGER NOT NULL,
    number INTEGER NOT NULL,
    communicator INTEGER NOT NULL);

-- A stream is its chunks in the order of their rows. base/trace_code.h defines the bytes.
CREATE TABLE trace_chunk(
    trace INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    data BLOB NOT NULL);
