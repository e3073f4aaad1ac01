-- The views that users query. docs/profile-format.md describes them. Columns may be added, but none
-- is ever removed or given another meaning.

CREATE VIEW runs AS
SELECT (SELECT group_concat(text, ' ') FROM (SELECT text FROM argument ORDER BY rowid))
           AS command,
       datetime(started_unix, 'unixepoch') AS started, wall_ns / 1e9 AS wall_seconds,
       exit_status,
       complete AND coalesce(ranks, 0) <= (SELECT count(DISTINCT rank) FROM process)
           AND NOT EXISTS (SELECT * FROM process p WHERE rank >= 0 AND NOT p.complete) AS complete,
       counters, event_set, fathom_version, job, ranks
FROM run;

CREATE VIEW settings AS
SELECT h.name AS host, section, s.name, value FROM setting s LEFT JOIN host h ON h.id = s.host;

CREATE VIEW processes AS
SELECT p.id AS process_id, h.name AS host, pid, parent_pid, rank, program, translated,
       (end_ns - start_ns) / 1e9 AS wall_seconds, exit_status, complete
FROM process p JOIN host h ON h.id = p.host;

CREATE VIEW threads AS
SELECT id AS thread_id, process AS process_id, tid, name,
       (end_ns - start_ns) / 1e9 AS wall_seconds, cpu_ns / 1e9 AS cpu_seconds
FROM thread;

CREATE VIEW process_placements AS
SELECT process AS process_id, partial, peak_bytes AS peak_memory_bytes, read_bytes, written_bytes,
       storage_read_bytes, storage_written_bytes, cpu_nodes, memory_nodes, remote_bytes
FROM process_placement;

CREATE VIEW thread_placements AS
SELECT thread AS thread_id, binding, seen_on, migrations, crowded_ns / 1e9 AS crowded_seconds
FROM thread_placement;

CREATE VIEW notes AS SELECT process AS process_id, kind, message, remedy FROM note;

CREATE VIEW readings AS
SELECT h.name AS host, process AS process_id, thread AS thread_id, q.name AS quantity, value,
       o.name AS source, estimate, partial, reason, remedy, error_bound
FROM reading JOIN quantity q ON q.id = quantity JOIN host h ON h.id = host
     LEFT JOIN source o ON o.id = source
WHERE region IS NULL;

-- name_parts.h describes how a long name is stored.
CREATE VIEW functions AS
SELECT f.id AS function_id, m.path AS module,
       iif(unicode(f.name) = 1, (
           WITH RECURSIVE joined(next, so_far) AS (
               SELECT 2, ''
               UNION ALL
               SELECT next + 1, so_far || p.text FROM joined JOIN name_part p
               ON p.id = unicode(substr(f.name, next, 1))
                         - 10240 * (unicode(substr(f.name, next, 1)) >= 65536))
           SELECT so_far FROM joined WHERE next > length(f.name)), f.name) AS name,
       s.path AS file, line
FROM function f JOIN module m ON m.id = f.module LEFT JOIN file s ON s.id = f.file;

CREATE VIEW locations AS
SELECT l.id AS location_id, f.module, f.name AS function, s.path AS file, l.line, inlined_at,
       spinning
FROM location l JOIN functions f ON function_id = l.function LEFT JOIN file s ON s.id = l.file;

-- The build fills in the common counts of format.h.
CREATE VIEW line_counts AS
SELECT module, function, file, line, spinning, quantity, sum(value) AS value, source,
       sum(error_bound) AS error_bound
FROM (SELECT location, q.name AS quantity, value, o.name AS source, error_bound
      FROM location_count JOIN quantity q ON q.id = quantity JOIN source o ON o.id = source
      UNION ALL
      SELECT id, column1, CASE column1 @common_count_cases@ END AS value, 'exact', NULL
      FROM location, (VALUES @common_count_names@)
      WHERE value != 0)
     JOIN locations ON location_id = location
GROUP BY 1, 2, 3, 4, 5, 6, 8;

CREATE VIEW contexts AS
SELECT id AS context_id, parent AS parent_id, location AS location_id FROM context;

CREATE VIEW times AS
SELECT thread AS thread_id, context AS context_id, module, function, file, line, samples,
       cpu_ns / 1e9 AS cpu_seconds, off_cpu_ns / 1e9 AS off_cpu_seconds
FROM context_time LEFT JOIN context c ON c.id = context
     LEFT JOIN locations ON location_id = c.location;

CREATE VIEW script_flops AS
SELECT context AS context_id, function, file, line, flops
FROM script_work JOIN context c ON c.id = context JOIN locations ON location_id = c.location
WHERE flops > 0;

CREATE VIEW loops AS
WITH sampled AS (
    SELECT f.module, c.address, sum(samples) AS samples, sum(cpu_ns) AS cpu_ns
    FROM context_time JOIN context c ON c.id = context JOIN location l ON l.id = c.location
         JOIN function f ON f.id = l.function
    WHERE cpu_ns > 0 GROUP BY 1, 2),
innermost AS (
    SELECT v.loop, samples, cpu_ns, min(end_address - start_address)
    FROM loop_range r JOIN compiled_loop v ON v.id = r.compiled_loop JOIN loop o ON o.id = v.loop
         JOIN function f ON f.id = o.function
         JOIN sampled s ON s.module = f.module AND s.address >= start_address
                           AND s.address < end_address
    GROUP BY s.module, s.address),
own AS (SELECT loop, sum(samples) AS samples, sum(cpu_ns) AS cpu_ns FROM innermost GROUP BY 1),
versions AS (
    SELECT v.loop, iif(count(v.entries) = count(*), sum(v.source_entries), NULL) AS entries,
           iif(count(v.iterations) = count(*), sum(v.iterations), NULL) AS iterations,
           p.loop AS parent, v.address, max(coalesce(v.total_ns, 0) + 1e-9 * coalesce(v.iterations, 0))
    FROM compiled_loop v LEFT JOIN compiled_loop p ON p.id = v.parent GROUP BY 1)
SELECT o.id AS loop_id, nullif(parent, o.id) AS parent_id, f.module, f.name AS function,
       s.path AS file, o.line, last_line, versions.address, entries, iterations,
       coalesce(samples, 0) AS samples,
       iif(EXISTS (SELECT * FROM context_time WHERE samples), coalesce(cpu_ns, 0) / 1e9, NULL)
           AS self_seconds
FROM loop o JOIN versions ON versions.loop = o.id LEFT JOIN own ON own.loop = o.id
     JOIN functions f ON function_id = o.function LEFT JOIN file s ON s.id = o.file;

CREATE VIEW loop_counts AS
SELECT loop AS loop_id, q.name AS quantity, sum(value) AS value, o.name AS source,
       sum(error_bound) AS error_bound
FROM loop_count JOIN quantity q ON q.id = quantity JOIN source o ON o.id = source
GROUP BY 1, 2, 4;

CREATE VIEW instructions AS
SELECT module, i.address, function, file, line, v.loop AS loop_id, code, executions, taken,
       coalesce(samples, 0) AS samples
FROM instruction i JOIN locations ON location_id = i.location
     LEFT JOIN compiled_loop v ON v.id = i.compiled_loop
     LEFT JOIN (SELECT module AS sampled_module, address AS sampled_address, sum(samples) AS samples
                FROM context_time JOIN context c ON c.id = context
                     JOIN locations ON location_id = c.location
                WHERE cpu_ns > 0 GROUP BY 1, 2)
         ON sampled_module = module AND sampled_address = i.address;

CREATE VIEW accesses AS
SELECT a.id AS access_id, module, address, function, file, line, reads, writes, size AS bytes,
       executions, regular / nullif(watched, 0) AS regular_share, stride AS stride_bytes,
       used_bytes / nullif(64 * lines, 0) AS line_use, l1_conflicts, l2_conflicts,
       falsely_shared, truly_shared
FROM access a JOIN locations ON location_id = a.location;

CREATE VIEW access_counts AS
SELECT access AS access_id, q.name AS quantity, sum(value) AS value, o.name AS source,
       sum(error_bound) AS error_bound
FROM access_count JOIN quantity q ON q.id = quantity JOIN source o ON o.id = source
GROUP BY 1, 2, 4;

CREATE VIEW data_objects AS
SELECT d.id AS object_id, kind, d.name, m.path AS module, f.name AS function, s.path AS file, d.line,
       c.path AS caller_file, caller_line, bytes / nullif(processes, 0) AS bytes,
       block_bytes / nullif(processes, 0) AS block_bytes
FROM data_object d LEFT JOIN module m ON m.id = d.module
     LEFT JOIN functions f ON function_id = d.function
     LEFT JOIN file s ON s.id = d.file LEFT JOIN file c ON c.id = caller_file;

CREATE VIEW data_object_counts AS
SELECT data_object AS object_id, q.name AS quantity, sum(value) AS value, o.name AS source,
       sum(error_bound) AS error_bound
FROM data_object_count JOIN quantity q ON q.id = quantity JOIN source o ON o.id = source
GROUP BY 1, 2, 4;

CREATE VIEW access_objects AS
SELECT access AS access_id, data_object AS object_id, misses FROM access_object;

CREATE VIEW branches AS
SELECT module, address, function, file, line, executions, mispredictions, error_bound
FROM branch JOIN locations ON location_id = location;

CREATE VIEW time_series AS
SELECT h.name AS host, f.name AS function, device, q.name AS quantity, o.name AS source,
       (p.start_ns + ifnull(clock_offset_ns, 0) - run.start_ns) / 1e9 AS start_seconds,
       (p.end_ns + ifnull(clock_offset_ns, 0) - run.start_ns) / 1e9 AS end_seconds, value,
       error_bound, s.caller AS caller_id
FROM series_point p JOIN series s ON s.id = series JOIN quantity q ON q.id = quantity
     JOIN host h ON h.id = s.host LEFT JOIN functions f ON function_id = s.function
     LEFT JOIN source o ON o.id = s.source, run;

CREATE VIEW site_times AS
SELECT s.operation, s.class, function, file, line, rank, process AS process_id,
       thread AS thread_id, context AS context_id, calls, sent_bytes + received_bytes AS bytes,
       sent_bytes, received_bytes, total_ns / 1e9 AS seconds, min_ns / 1e9 AS min_seconds,
       max_ns / 1e9 AS max_seconds, ifnull(untimed_calls, 0) AS untimed_calls
FROM site_time JOIN site s ON s.id = site JOIN thread t ON t.id = thread
     JOIN process p ON p.id = t.process LEFT JOIN locations ON location_id = s.location;

CREATE VIEW sites AS
SELECT operation, class, min(function) AS function, file, line, sum(calls) AS calls,
       sum(bytes) AS bytes, sum(seconds) AS seconds, min(min_seconds) AS min_seconds,
       max(max_seconds) AS max_seconds, sum(untimed_calls) AS untimed_calls
FROM site_times GROUP BY operation, file, line, iif(line IS NULL, function, NULL);

CREATE VIEW transfers AS
SELECT iif(class = 'get', peer_rank, rank) AS from_rank,
       iif(class = 'get', rank, peer_rank) AS to_rank, operation, class, function, file, line,
       operations, bytes
FROM transfer JOIN process p ON p.id = process LEFT JOIN site s ON s.id = site
     LEFT JOIN locations ON location_id = s.location;

CREATE VIEW region_times AS
SELECT label, t.process AS process_id, thread AS thread_id, min(f.path) AS file, min(line) AS line,
       sum(calls) AS calls, sum(wall_ns) / 1e9 AS wall_seconds,
       sum(exclusive_ns) / 1e9 AS exclusive_seconds, sum(x.cpu_ns) / 1e9 AS cpu_seconds,
       sum(wall_ns + recursive_ns) / 1e9 / sum(calls) AS mean_seconds,
       min(CASE WHEN calls AND (max_ns OR NOT wall_ns) THEN min_ns END) / 1e9 AS min_seconds,
       max(CASE WHEN calls AND (max_ns OR NOT wall_ns) THEN max_ns END) / 1e9 AS max_seconds,
       sum(overhead_ns) / 1e9 AS overhead_seconds, max(left_open) > 0 AS open,
       total(worker_ns) / 1e9 AS worker_seconds
FROM region_time x JOIN region r ON r.id = region JOIN thread t ON t.id = thread
     LEFT JOIN file f ON f.id = r.file
GROUP BY label, thread;

CREATE VIEW region_counts AS
SELECT label, process AS process_id, thread AS thread_id, q.name AS quantity, sum(value) AS value,
       o.name AS source, max(estimate) AS estimate, max(partial) AS partial, reason, remedy,
       sum(error_bound) AS error_bound
FROM reading JOIN region r ON r.id = region JOIN quantity q ON q.id = quantity
     LEFT JOIN source o ON o.id = source
GROUP BY label, thread, q.name, o.name, reason, remedy;

CREATE VIEW memory_channels AS
SELECT h.name AS host, socket, number AS channel, seconds, read_bytes, write_bytes, total_bytes,
       estimate, partial, reason, memory
FROM channel JOIN host h ON h.id = host;

CREATE VIEW roofs AS
SELECT h.name AS host, r.name, nullif(r.vector_bits, 0) AS vector_bits, fma, one_core, all_cores,
       cores, busy
FROM roof r JOIN host h ON h.id = host;

CREATE VIEW calibration AS
SELECT h.name AS host, c.name, value FROM calibration_figure c JOIN host h ON h.id = host;
