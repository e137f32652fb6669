/* Makes a thousand calls each of functions that glibc's headers may rename. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static volatile size_t size = 40;
    static volatile int flags = O_RDONLY;
    static volatile long sum;
    char buffer[5000];
    struct pollfd none[1] = {{.fd = -1}};
    FILE *zeros = fopen("/dev/zero", "r");
    for (int i = 0; i < 1000; i++) {
        int fd = open("/dev/zero", flags), number;
        sum += read(fd, buffer, size) + pread(fd, buffer, size, 0) + poll(none, size / 40, 0);
        close(fd);
        sum += (long)fread(buffer, 2, size, zeros);
        /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.strcpy): it is what is measured */
        strcpy(buffer, argv[argc - 1]);
        sum += strtol(buffer, NULL, 10) + sscanf(buffer, "%d", &number);
        sum += snprintf(buffer, size, "%d", i);
        strncpy(buffer, argv[argc - 1], size);
        sum += buffer[size / 40];
    }
    printf("%ld\n", sum);
}
