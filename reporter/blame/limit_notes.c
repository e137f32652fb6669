#include "blame/limit_notes.h"

/* The recorder has only a few, so more come from a damaged dump. */
enum { MOST_NOTES = 64 };

void mp_gather_limit_notes(mp_strings *notes, const struct mp_section *section, const char *view)
{
    for (const struct mp_dump_remark *note = section->notes; note; note = note->next) {
        if (strcmp(note->view, view) != 0 || notes->count == MOST_NOTES)
            continue;
        char *sentence = mp_sprintf(
            "%s: %s.", strcmp(note->subject, "limit") ? "Note" : "A limit was passed", note->text);
        bool known = false;
        MP_EACH (earlier, *notes)
            known |= !strcmp(*earlier, sentence);
        if (known)
            free(sentence);
        else
            *MP_PUSH(*notes) = sentence;
    }
}
