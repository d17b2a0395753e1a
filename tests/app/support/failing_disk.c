/* For LD_PRELOAD: counts each write, flush and rename below the directory DISK, and makes number
 * FAIL_AT and all later ones fail as on a full disk; with FAIL_ONCE, only that one. A failing write
 * first writes half. All processes count together, by adding a letter to the file TALLY. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_int operations; /* Of this process. */

/* Returns the operation's number, from 1. */
static long tally(const char* operation) {
  const int file = open(getenv("TALLY"), O_WRONLY | O_APPEND);
  REAL(write)(file, operation, 1);
  const long number = lseek(file, 0, SEEK_CUR);
  close(file);
  ++operations;
  return number;
}

static int fails(const char* operation, const char* path) {
  if (strncmp(path, getenv("DISK"), strlen(getenv("DISK"))) != 0) return 0;
  const long late = tally(operation) - atol(getenv("FAIL_AT"));
  return getenv("FAIL_ONCE") != NULL ? late == 0 : late >= 0;
}

static int fails_on(const char* operation, int descriptor) {
  char link[64], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && fails(operation, path);
}

static int refuse(void) {
  errno = ENOSPC;
  return -1;
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  if (!fails_on("write", descriptor)) return REAL(write)(descriptor, bytes, size);
  REAL(write)(descriptor, bytes, size / 2);
  return refuse();
}

int fsync(int descriptor) { return fails_on("flush", descriptor) ? refuse() : 0; }

int rename(const char* from, const char* to) {
  char path[4096];
  return realpath(from, path) != NULL && fails("rename", path) ? refuse() : REAL(rename)(from, to);
}

/* Only a run of some seconds flushes, so this one seems to have begun ten seconds early. */
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = REAL(clock_gettime)(clock, time);
  if (clock == CLOCK_MONOTONIC && operations < 8) time->tv_sec -= 10;
  return status;
}
