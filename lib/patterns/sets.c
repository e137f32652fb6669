#include "patterns/sets.h"

#include "base/text.h"

#define SLEEPS                                                                                     \
    "sleep@sleep,usleep@sleep,nanosleep@sleep,clock_nanosleep@sleep,thrd_sleep@sleep,pause@sleep," \
    "sched_yield@sleep"
#define WAITS_FOR_WORK                                                                      \
    "poll,ppoll,select,pselect,epoll_wait,epoll_pwait,epoll_pwait2,accept,accept4,sigwait," \
    "sigwaitinfo,sigtimedwait,sigsuspend,wait,waitpid,waitid,wait3,wait4,pthread_join,"     \
    "pthread_timedjoin_np,pthread_clockjoin_np,thrd_join"

/* From the files in sets/. */
extern const unsigned char mp_set_omp[], mp_set_postgres[];

const struct mp_set mp_sets[MP_SET_COUNT] = {
    [MP_SET_ALLOC] = {"@alloc",
                      "malloc, free and their kin; operator new and delete; the entry points of "
                      "jemalloc, mimalloc and tcmalloc",
                      NULL},
    [MP_SET_LOCK] = {"@lock", "mutexes, rwlocks, spinlocks, conditions, semaphores, futexes", NULL},
    {"@io", "reading, writing, opening, syncing and polling files and sockets",
     "read@size=3,write@size=3,pread@size=3,pwrite@size=3,readv,writev,preadv,pwritev,preadv2,"
     "pwritev2,open,openat,creat,close,lseek,fsync,fdatasync,sendfile@size=4,splice@size=5,"
     "copy_file_range@size=5,send@size=3,sendto@size=3,sendmsg,sendmmsg,recv@size=3,"
     "recvfrom@size=3,recvmsg,recvmmsg,accept,accept4,connect,poll,ppoll,select,pselect,"
     "epoll_wait,epoll_pwait,fopen,fclose,fread@size=2*3,fwrite@size=2*3,fflush"},
    {"@mmap", "changes to the address space",
     "mmap@size=2,munmap@size=2,mremap@size=3,mprotect@size=2,madvise@size=2,msync@size=2,"
     "mlock@size=2,munlock@size=2,brk,sbrk"},
    {"@string", "copying, comparing and searching memory and strings",
     "memcpy@size=3,memmove@size=3,memset@size=3,memcmp@size=3,memchr@size=3,memrchr@size=3,"
     "mempcpy@size=3,memmem@size=2,strlen,strnlen,strcpy,stpcpy,strncpy@size=3,strcat,strncat,"
     "strcmp,strncmp,strcasecmp,strncasecmp,strchr,strrchr,strstr,strspn,strcspn,strpbrk,strdup,"
     "strndup"},
    {"@sleep", "sleeping and yielding", SLEEPS},
    {"@omp", "OpenMP regions, barriers, tasks and locks (libgomp and libomp)",
     (const char *)mp_set_omp},
    {"@mpi", "MPI messages, collectives and waits",
     "MPI_Init,MPI_Init_thread,MPI_Finalize,MPI_Send,MPI_[BRS]send,MPI_Isend,MPI_I[brs]send,"
     "MPI_Recv,MPI_Irecv,MPI_Sendrecv*,MPI_Probe,MPI_Iprobe,MPI_Wait*,MPI_Test,MPI_Testa*,"
     "MPI_Testsome,MPI_Barrier,MPI_Ibarrier,MPI_Bcast,MPI_Ibcast,MPI_Reduce*,MPI_Ireduce*,"
     "MPI_All[grt]*,MPI_Iall*,MPI_Gather*,MPI_Scatter*,MPI_Scan,MPI_Exscan,MPI_Put,MPI_Get,"
     "MPI_Accumulate,MPI_Win_fence,MPI_File_read*,MPI_File_write*"},
    {"@postgres", "the LWLocks and heavyweight locks of PostgreSQL", (const char *)mp_set_postgres},
};

static const char *without(const char *name, const char *prefix)
{
    const char *rest = mp_after(name, prefix);
    return rest ? rest : name;
}

static bool is_libc(const char *object)
{
    const char *rest = without(without(object, "libc"), "libpthread");
    return rest != object && (*rest == '.' || *rest == '-');
}

/* With the names that libc's debug symbols, its versions and fortified builds give them. */
bool mp_waits_for_work(const char *name, const char *object)
{
    if (!is_libc(object))
        return false;
    name = without(name, "__GI_");
    while (*name == '_')
        name++;
    name = without(name, "libc_");
    for (const char *member = SLEEPS "," WAITS_FOR_WORK ","; *member;
         member = mp_find(member, ",") + 1) {
        size_t same = 0;
        while (member[same] != ',' && member[same] != '@' && member[same] == name[same])
            same++;
        const char *rest = without(name + same, "_chk");
        if ((member[same] == ',' || member[same] == '@') && (!*rest || *rest == '@'))
            return true;
    }
    return false;
}
