/* Stands in the planner's place. Once the test lets it go on, it becomes the real one. */
#include <stdio.h>
#include <unistd.h>

#ifndef PLANNER
#define PLANNER "planner"
#endif

int main(int argc, char **argv)
{
    (void)argc;
    if (access("hold", F_OK) == 0) {
        FILE *file = fopen("pid.new", "w");
        fprintf(file, "%d %d\n", getpid(), getppid());
        fclose(file);
        rename("pid.new", "pid");
    }
    while (access("hold", F_OK) == 0)
        usleep(1000);
    execv(PLANNER, argv);
    return 1;
}
