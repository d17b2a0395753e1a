/* measure FILE COMMAND...: runs the command, and writes its seconds and peak kilobytes to FILE.
 * Python cannot do this itself, since Linux counts the parent's memory as the child's first peak.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** words) {
  if (count < 3) return 2;
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (fork() == 0) {
    execvp(words[2], words + 2);
    perror(words[2]);
    return 127;
  }
  int status = 0;
  struct rusage usage;
  wait3(&status, 0, &usage);
  clock_gettime(CLOCK_MONOTONIC, &end);
  fprintf(fopen(words[1], "w"), "%f %ld\n",
          (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec),
          usage.ru_maxrss);
  return status != 0;
}
