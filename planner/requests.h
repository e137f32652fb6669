/*
 * What measure.so can ask. Each request takes the arguments after its name, writes its reply to
 * stdout and returns the exit status.
 */
#pragma once

/*
 * SETTING first|later WRAPPED PROGRAM LINK [PATH BIAS,THUNK_AREA,SIZE[,DEVICE,INODE]]...
 * WRAPPED lists what the catalog's wrappers call, and LINK is the name that started PROGRAM.
 * With an INODE, no other file is read at PATH. Numbers are hexadecimal. The reply is described in
 * elf/plan_format.h.
 */
int mp_plan_functions(int count, char **arguments);

/*
 * LIST
 * The reply is a struct mp_thread_event for each event, or one with -EINVAL for a wrong list.
 */
int mp_plan_events(int count, char **arguments);
