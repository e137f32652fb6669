/* Barriers and who came last to them, for `report` and `locks`. Both accept NULL. */
#pragma once

#include "model/barriers.h"
#include "render/json.h"

/* `most` limits the rows; 0 shows all. Prints nothing if there are none. */
void mp_barriers_text(FILE *out, const struct mp_barriers *barriers, size_t most);
/* Adds "barriers" to the document if there are any, and returns the document. */
json_object *mp_barriers_json(json_object *document, const struct mp_barriers *barriers);
