/* Other people's text (symbols, paths, thread names), made fit to show. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A copy in which each byte that is not UTF-8 has become U+FFFD. The caller frees it. */
char *mp_utf8_repair(const char *text);
/* A copy in which those bytes, controls and direction overrides are spelled \xNN. */
char *mp_terminal_safe(const char *text);
/* If the text starts with a control or an override: its length, and its `*code`. Otherwise 0. */
size_t mp_control_at(const char *text, uint32_t *code);
/* fprintf() through mp_terminal_safe(). Only newlines that end `format` are kept as such. */
__attribute__((format(printf, 2, 3))) void mp_print_safe(FILE *out, const char *format, ...);
/* The same for a sentence: wraps it to the terminal, indents later lines, and ends the line. */
__attribute__((format(printf, 3, 4))) void mp_print_wrapped(FILE *out, int indent,
                                                            const char *format, ...);

/* Columns that terminal-safe text takes. */
size_t mp_text_width(const char *text);
/* How many of its bytes fit in `columns`. */
size_t mp_text_fit(const char *text, size_t columns);
