/* An order of locks that can deadlock. */
#include "blame/finders.h"

void mp_find_inversion(struct mp_findings *findings)
{
    char *text = mp_inversions_finding(&findings->locks->inversions);
    if (text)
        mp_add_finding(findings, "inversion", "locks", text);
}
