/* Makes the same calls on every run, in two threads and a child. With `wait`, it waits to be attached to. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void ignore(int signal) { (void)signal; }

static void *work(void *unused) {
    char name[32];
    for (int i = 0; i < 5; i++) {
        snprintf(name, sizeof name, "missing-%d", i);
        faccessat(AT_FDCWD, name, R_OK, 0);
    }
    syscall(SYS_openat, AT_FDCWD, "/no/such/thread", O_RDONLY | O_DIRECTORY);
    return unused;
}

/* Reads a byte at a time from its input, until that ends or the byte is `q`. */
static int serve(void) {
    char byte;
    int fd = open("/dev/null", O_WRONLY);
    write(1, "ready\n", 6);
    while (read(0, &byte, 1) == 1 && byte != 'q') write(fd, &byte, 1);
    return 0;
}

int main(int count, char **words) {
    if (count > 1 && !strcmp(words[1], "wait")) return serve();
    if (count > 1 && !strcmp(words[1], "flood")) {
        for (long i = atol(words[2]); i > 0; i--) syscall(SYS_getppid);
        return 0;
    }
    char *on_heap = strdup("on-the-heap");
    syscall(SYS_getppid);
    int fd = open("data.txt", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
    write(fd, "hello", 5);
    lseek(fd, -2, SEEK_END);
    char *map = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
    mprotect(map, 4096, PROT_NONE);
    munmap(map, 4096);
    dup3(fd, 20, 0);
    fcntl(20, F_SETFD, FD_CLOEXEC);
    close(fd);
    lseek(fd, 0, SEEK_SET);
    faccessat(AT_FDCWD, on_heap, F_OK, 0);
    faccessat(AT_FDCWD, words[0], X_OK, 0);

    struct sockaddr_un address = {AF_UNIX, "no-such-socket"};
    fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    connect(fd, (struct sockaddr *)&address, sizeof address);
    close(fd);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    kill(getpid(), SIGUSR1);
    struct timespec pause = {0, 20000000};
    nanosleep(&pause, NULL);

    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        unlinkat(AT_FDCWD, "data.txt", 0);
        mkdirat(AT_FDCWD, "/no/such/child", 0755);
        _exit(3);
    }
    int status;
    wait(&status);
    return WEXITSTATUS(status) + 4;
}
