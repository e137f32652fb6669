#pragma once

#include "dump/parser.h"

void mp_read_clock(struct mp_parser *parser);
void mp_read_spans(struct mp_parser *parser);
