/* The rare work that a thread does between its calls, and that none of them is charged for. */
#pragma once

#include "record/context.h"

/* For the top frame, if it starts after mp_thread.chores_due. Returns when it really starts. */
MP_COLD uint64_t mp_do_chores_before(struct mp_frame *frame, uint64_t now);

/* After a call that was entered with MP_FRAME_GENERAL has been recorded. */
void mp_do_chores_after(struct mp_thread *thread, uint32_t probe, uint64_t end);

/* Has the thread's next calls, for a while, end in mp_do_chores_after(). */
void mp_watch_next_calls(struct mp_thread *thread);

/* On a thread that is ending, though it may make more calls. */
void mp_chores_at_thread_exit(struct mp_thread *thread);
/* Before a new thread takes over a finished one's state. */
void mp_chores_at_reuse(struct mp_thread *thread);
/* Before the image's section is written. */
void mp_chores_at_finish(void);
