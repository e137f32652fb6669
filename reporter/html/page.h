/*
 * One self-contained page: the scripts and styles of this folder, and a document for them to draw.
 */
#pragma once

#include "render/json.h"

/* `kind` is "report" or "diff". Frees the document. */
void mp_page_print(FILE *out, const char *kind, json_object *document);
