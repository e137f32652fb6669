/*
 * What measure.so can ask. Each request takes the arguments after its name, writes its reply to
 * stdout and returns the exit status.
 */
#pragma once

/*
 * SETTING first|later WRAPPED PROGRAM LINK [PATH BIAS,THUNK_AREA,SIZE[,DEVICE,INODE[,BUILD]]]...
 * WRAPPED lists what the catalog's wrappers call: 0 if that is not known yet, MP_WRAPPED_ELSEWHERE,
 * or an address as linked, with its object's number (from 1) above MP_WRAPPED_OBJECT_SHIFT. LINK is
 * the name that started PROGRAM. With an INODE, no other file is read at PATH. BUILD, the start of
 * the build id, only tells requests apart in the cache. Numbers are hexadecimal. The reply is
 * described in elf/plan_format.h, and is kept if MONITORPROF_CACHE_DIR is set.
 */
int mp_plan_functions(int count, char **arguments);

/*
 * LIST
 * The reply is a struct mp_thread_event for each event, or one with -EINVAL for a wrong list.
 */
int mp_plan_events(int count, char **arguments);
