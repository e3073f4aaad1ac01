#include "render/simulation_json.h"

#include <math.h>

static void set_bytes(json_t *total, const char *key, struct reading bytes, double seconds)
{
    char rate_key[64];
    snprintf(rate_key, sizeof rate_key, "%s_per_second", key);
    value_set(total, key, json_integer(llroundl(fminl(bytes.value, 0x1p62L))));
    json_object_set_new(total, rate_key, value_real((double)bytes.value / seconds));
}

json_t *value_simulated_traffic(const struct analysis *analysis, const name_list *notes)
{
    const struct subject *run = &analysis->run.subject;
    struct reading read = subject_reading(run, "dram_read_bytes");
    struct reading written = subject_reading(run, "dram_write_bytes");
    struct reading both = reading_derive(read.value + written.value, read, written);
    double seconds = subject_value(run, "wall_seconds");
    json_t *total = json_null();
    if (reading_is_present(both)) {
        // The time of a full simulation is not the program's.
        double timed = analysis->simulation.is_full ? NAN : seconds;
        total = json_object();
        set_bytes(total, "read_bytes", read, timed);
        set_bytes(total, "write_bytes", written, timed);
        set_bytes(total, "total_bytes", both, timed);
        value_set(total, "error_bound_bytes", value_real(read.error_bound + written.error_bound));
        value_set(total, "estimate", json_true());
        value_set(total, "partial", json_boolean(both.partial));
    }
    return json_pack("{s:s, s:s, s:o, s:n, s:o, s:o, s:o, s:[], s:[], s:o, s:n, s:n, s:o, s:s}",
                     "scope", "program", "source", "simulated", "caches",
                     value_text(analysis->simulation.caches), "controllers", "reason",
                     value_text(both.reason), "remedy", value_text(both.remedy), "seconds",
                     value_real(seconds), "channels", "sockets", "total", total, "background",
                     "verdict", "notes", value_texts(notes), "period", "program");
}
