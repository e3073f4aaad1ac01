#include "collect/regions/misuse.h"

#include "base/cleanup.h"

enum {
    MOST_OF_ONE_PLACE = 10, // a loop over labels must not flood the report
    LONGEST_SUBJECT = 200,
};

static uint64_t add_note(struct misuse_notes *notes, const char *head, const char *subject)
{
    uint64_t key = map_key_of_text(head);
    uint64_t *last = map_insert(&notes->last_of_place, key, NULL);
    if (++*map_insert(&notes->by_place, key, NULL) > MOST_OF_ONE_PLACE) {
        notes->notes.items[*last].others++;
        return 0;
    }
    *last = notes->notes.count;
    array_push(&notes->notes)->message =
        *subject ? text_format("%s \"%.*s%s\"", head, LONGEST_SUBJECT, subject,
                               strlen(subject) > LONGEST_SUBJECT ? "..." : "")
                 : text_copy(head);
    return notes->notes.count;
}

void misuse_notes_add(struct misuse_notes *notes, const char *place, const char *problem,
                      const char *subject, uint64_t count)
{
    CLEANUP_FREE char *head = text_format("%s: %s", place, problem);
    CLEANUP_FREE char *whole = text_format("%s %s", head, subject);
    bool added;
    uint64_t *number = map_insert(&notes->by_message, map_key_of_text(whole), &added);
    if (added)
        *number = add_note(notes, head, subject);
    if (*number)
        notes->notes.items[*number - 1].count += count;
}

void misuse_notes_write(const struct misuse_notes *notes, struct profile_writer *writer)
{
    array_for_each (note, &notes->notes) {
        CLEANUP_FREE char *times = text_format(" (%ju times)", (uintmax_t)note->count);
        CLEANUP_FREE char *others = text_format(", and %ju others", (uintmax_t)note->others);
        CLEANUP_FREE char *message = text_format(
            "%s%s%s", note->message, note->count > 1 ? times : "", note->others ? others : "");
        profile_add_note(writer, 0, PROFILE_NOTE_WARNING, message, NULL);
    }
}

void misuse_notes_deinit(struct misuse_notes *notes)
{
    array_for_each (note, &notes->notes)
        free(note->message);
    array_deinit(&notes->notes);
    map_deinit(&notes->by_message);
    map_deinit(&notes->by_place);
    map_deinit(&notes->last_of_place);
}
