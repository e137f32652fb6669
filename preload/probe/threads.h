/* Each thread's part of the state. */
#pragma once

#include "runtime/context.h"

#include <pthread.h>

/* Gives the calling thread its state. NULL if there is no room. */
struct mp_thread *mp_register_thread(void);

/* Once a process. */
void mp_threads_start(void);

/* In a sibling's state, before any thread has registered. */
void mp_take_over_threads(void);

void mp_thread_renamed(pthread_t id, const char *name);

/* Reads the names of the threads that are still running. */
void mp_refresh_thread_names(void);

/* The latest thread that had this id, or NULL. */
struct mp_thread *mp_thread_with_id(pthread_t id);
