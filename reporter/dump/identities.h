#pragma once

struct mp_parser;

/* For a section that has been read whole: numbers namesakes, and fills in each `identity`. */
void mp_identify_functions(struct mp_parser *parser);
