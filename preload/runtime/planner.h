/* Runs the planner: see planner/requests.h for what it answers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct mp_planner_reply {
    char *bytes; /* writable, and private to the caller */
    size_t size, mapped_size;
    char failure[320]; /* why there is no reply */
};

/*
 * Call it after mp_step_aside(). `arguments` ends with NULL, and its first entry is filled in here.
 * The program gets no SIGCHLD, and its wait() sees no child. Ask first while the process starts: a
 * planner is not run under a seccomp filter that was added after that. Signals that have no handler
 * act meanwhile, and the planner dies with the program.
 */
bool mp_planner_ask(const char **arguments, struct mp_planner_reply *reply);
/* The same for a request about functions, which the cache may answer. */
bool mp_planner_ask_or_recall(const char **arguments, struct mp_planner_reply *reply);
void mp_planner_release(struct mp_planner_reply *reply);
