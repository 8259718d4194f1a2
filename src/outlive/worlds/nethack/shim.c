/* Preloaded into NetHack so that a game repeats byte for byte, and says when it waits for a key. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name)) dlsym(RTLD_NEXT, #name))

/* A Monday noon in UTC with a half moon: the game's luck follows the calendar. */
time_t time(time_t *out) {
    if (out) *out = 1700481600;
    return 1700481600;
}

/* The game reseeds at each new level, so a constant would clone levels. This is SplitMix64. */
static FILE *next_seed(void) {
    static uint64_t counter, value;
    const char *seed = getenv("OUTLIVE_SEED");
    value = (seed ? strtoull(seed, NULL, 10) : 0) + ++counter * 0x9e3779b97f4a7c15ULL;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
    value ^= value >> 31;
    return fmemopen(&value, sizeof value, "r");
}

/* The path of sysconf is compiled in. The game's own folder is its working directory. */
static const char *redirect(const char *path) {
    const char *name = strrchr(path, '/');
    return name && !strcmp(name, "/sysconf") ? "sysconf" : path;
}

#define FOPEN(name)                                                                          \
    FILE *name(const char *path, const char *mode) {                                         \
        return strcmp(path, "/dev/urandom") ? REAL(name)(redirect(path), mode) : next_seed(); \
    }
FOPEN(fopen)
FOPEN(fopen64)

#define OPEN(name)                                           \
    int name(const char *path, int flags, ...) {             \
        va_list rest;                                        \
        va_start(rest, flags);                               \
        int mode = flags & O_CREAT ? va_arg(rest, int) : 0;  \
        va_end(rest);                                        \
        return REAL(name)(redirect(path), flags, mode);      \
    }
OPEN(open)
OPEN(open64)

/* Every write wakes the reader, who has no use for a screen until the game waits for a key. */
int fflush(FILE *stream) {
    return stream == stdout ? 0 : fflush_unlocked(stream);
}

/* Or a child would print the held output too. */
pid_t fork(void) {
    fflush_unlocked(stdout);
    return REAL(fork)();
}

/* Or a panic's last words would be lost. */
void abort(void) {
    fflush_unlocked(stdout);
    REAL(abort)();
    _exit(134);
}

/* Must match MARKER in shim.py. */
#undef getc
int getc(FILE *stream) {
    if (stream == stdin) {
        fputs("\033[?7777z", stdout);
        fflush_unlocked(stdout);
    }
    return getc_unlocked(stream);
}
