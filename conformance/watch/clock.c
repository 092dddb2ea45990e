/* Preloaded into a process, this makes its time of day the microseconds in $CLOCK_FILE. */

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *micros;

__attribute__((constructor)) static void map_file(void) {
    int file = open(getenv("CLOCK_FILE"), O_RDONLY);
    micros = mmap(NULL, sizeof *micros, PROT_READ, MAP_SHARED, file, 0);
    if (micros == MAP_FAILED) abort();
    close(file);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    /* An allocator may ask before the file is mapped. */
    if (clock != CLOCK_REALTIME || !micros) return syscall(SYS_clock_gettime, clock, time);
    int64_t now = *micros;
    *time = (struct timespec){now / 1000000, now % 1000000 * 1000};
    return 0;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    struct timespec now;
    (void)zone;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}
