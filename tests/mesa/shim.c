// Preloaded, so that a Mesa that was built for Debian 13 runs from a private folder, on Debian 12
// too. ROOT is that folder.

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

// Mesa looks for the built-in functions of OpenCL C at a fixed path.
int open64(const char *path, int flags, ...) {
    static const char libclc[] = "/usr/lib/clc/";
    char moved[PATH_MAX];
    if (strncmp(path, libclc, strlen(libclc)) == 0) {
        snprintf(moved, sizeof moved, "%s%s", ROOT, path);
        path = moved;
    }
    va_list rest;
    va_start(rest, flags);
    int creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat64(AT_FDCWD, path, flags, mode);
}

#if !__GLIBC_PREREQ(2, 38)
// That version renamed the parsers of numbers, when it taught them the prefix "0b".

#define PARSER(result, name, letter)                                                               \
    result __isoc23_##name(const letter *text, letter **end, int base) {                           \
        return name(text, end, base);                                                              \
    }
PARSER(long, strtol, char)
PARSER(long long, strtoll, char)
PARSER(unsigned long, strtoul, char)
PARSER(unsigned long long, strtoull, char)
PARSER(intmax_t, strtoimax, char)
PARSER(uintmax_t, strtoumax, char)
PARSER(long, wcstol, wchar_t)

#define SCANNER(name, call, ...)                                                                   \
    int __isoc23_##name(__VA_ARGS__, ...) {                                                        \
        va_list rest;                                                                              \
        va_start(rest, format);                                                                    \
        int count = call;                                                                          \
        va_end(rest);                                                                              \
        return count;                                                                              \
    }
SCANNER(scanf, vscanf(format, rest), const char *format)
SCANNER(fscanf, vfscanf(file, format, rest), FILE *file, const char *format)
SCANNER(sscanf, vsscanf(text, format, rest), const char *text, const char *format)
#endif
