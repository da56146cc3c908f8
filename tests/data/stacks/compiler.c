/* Runs code from a memfd, lists it in a perf map, and then waits for its input to end. */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
    static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    int fd = memfd_create("code", 0);
    if (ftruncate(fd, 4096) != 0) return 1;
    char *code = mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0), name[64];
    memcpy(mmap(0, 4096, PROT_WRITE, MAP_SHARED, fd, 0), loop, sizeof loop);
    sprintf(name, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(name, "w");
    fprintf(map, "%lx 6 compiled\n", (long)code);
    fclose(map);
    ((void (*)(long))code)(300000000);
    puts("done");
    fflush(stdout);
    return getchar() != EOF;
}
