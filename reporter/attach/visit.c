#include "attach/visit.h"

#include "attach/code.h"
#include "attach/grace.h"
#include "attach/load.h"
#include "attach/plan.h"
#include "attach/reach.h"
#include "attach/refusals.h"
#include "base/compiler.h"
#include "launch/launch.h"
#include "remote/loan.h"

#include <stdio.h>

enum { LONGEST_COMMAND = 4096 };

static bool arrive(struct mp_visit *visit, int pid, uint64_t image, bool may_load)
{
    struct mp_target *target = &visit->target;
    *visit = (struct mp_visit){.target.memory = -1};
    static char *measure;
    measure = measure ? measure : mp_find_measure();
    if ((target->failure = mp_find_refusal_to_trace(pid)) ||
        !mp_target_open(target, mp_living_thread(pid), measure))
        return false;
    target->trusted_filters = mp_despite_seccomp ? mp_most_filters(pid) : mp_shared_filters(pid);
    if (!mp_prepare_loans(target) || (may_load && !mp_load_measure(target)) ||
        !(visit->address = mp_find_mailbox(target, &visit->mailbox)))
        return false;
    mp_poke(target, visit->address + offsetof(struct mp_mailbox, trusted_filters),
            &target->trusted_filters, sizeof target->trusted_filters);
    visit->mailbox.letter = (struct mp_letter){.image = image};
    return true;
}

static char *depart(struct mp_visit *visit)
{
    char *failure = visit->target.failure;
    visit->target.failure = NULL;
    mp_target_close(&visit->target);
    return failure;
}

static bool open_mailbox(struct mp_visit *visit)
{
    return visit->mailbox.text ||
           (mp_take_step(visit, MP_STEP_OPEN, NULL, 0) &&
            (mp_peek(&visit->target, visit->address + offsetof(struct mp_mailbox, text),
                     &visit->mailbox.text, sizeof visit->mailbox.text) ||
             mp_fail(&visit->target, "it has ended")));
}

static bool bind_functions(struct mp_visit *visit, const char *more)
{
    if (!mp_take_step(visit, more ? MP_STEP_ASK_MORE : MP_STEP_ASK, more,
                      more ? strlen(more) + 1 : 0))
        return false;
    if (visit->mailbox.letter.buffer) {
        if (!mp_plan_for(visit) || !mp_take_step(visit, MP_STEP_CARRY_OUT, NULL, 0))
            return false;
        mp_write_pending_code(visit);
    }
    return mp_take_step(visit, MP_STEP_SETTLE, NULL, 0) && !visit->target.failure;
}

static bool leave(struct mp_visit *visit)
{
    return mp_take_step(visit, MP_STEP_END, NULL, 0) && mp_restore_remote_code(visit) &&
           mp_await_grace(visit) && mp_take_step(visit, MP_STEP_RELEASE, NULL, 0);
}

/* As MP_STEP_BEGIN has it. */
static char *compose(const struct mp_visit *visit, const struct mp_visit_terms *terms, size_t *size)
{
    char *text;
    FILE *out = open_memstream(&text, size);
    if (!out)
        mp_out_of_memory();
    fprintf(out, "%s%c",
            mp_is_in_reach(&visit->target, visit->target.measure) ? visit->target.measure : "", 0);
    for (char *const *setting = terms->settings; *setting; setting++)
        fprintf(out, "%s%c", *setting, 0);
    size_t length = 0;
    char *command = mp_proc_file(visit->target.pid, &length, "cmdline");
    fputc(0, out);
    fwrite(command ? command : "", 1, MP_MIN(length, LONGEST_COMMAND), out);
    fputc(0, out);
    free(command);
    if (fclose(out))
        mp_out_of_memory();
    return text;
}

static bool begin(struct mp_visit *visit, const struct mp_visit_terms *terms)
{
    struct mp_letter *letter = &visit->mailbox.letter;
    const struct mp_letter first = {.run = terms->run,
                                    .started_us = terms->started_us,
                                    .secret = {terms->secret[0], terms->secret[1]},
                                    .dump_is_in_reach =
                                        mp_sees_same_file(visit->target.pid, terms->dump)};
    size_t size;
    char *text = compose(visit, terms, &size);
    *letter = first;
    bool answered = mp_take_step(visit, MP_STEP_BEGIN, text, size);
    if (answered && letter->answer == MP_ANSWER_LEFTOVERS && (answered = leave(visit))) {
        *letter = first;
        answered = mp_take_step(visit, MP_STEP_BEGIN, text, size);
    }
    free(text);
    return answered && (letter->answer == MP_ANSWER_DONE ||
                        mp_fail(&visit->target, "it is being recorded in %s", letter->failure));
}

char *mp_begin_recording(int pid, const struct mp_visit_terms *terms)
{
    struct mp_visit visit;
    if (arrive(&visit, pid, 0, true) && open_mailbox(&visit) && begin(&visit, terms))
        bind_functions(&visit, NULL);
    return depart(&visit);
}

char *mp_bind_more(int pid, uint64_t image, const char *patterns)
{
    struct mp_visit visit;
    if (arrive(&visit, pid, image, false) && open_mailbox(&visit))
        bind_functions(&visit, patterns);
    return depart(&visit);
}

char *mp_leave_process(int pid, uint64_t image)
{
    struct mp_visit visit;
    if (arrive(&visit, pid, image, false))
        leave(&visit);
    return depart(&visit);
}
