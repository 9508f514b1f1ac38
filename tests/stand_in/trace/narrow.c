/* Calls getpid (20, which is writev to a 64-bit process) and exit (1) the 32-bit way, built for either width. */
void _start(void) {
    __asm__ volatile("mov $20, %eax; int $0x80; mov $1, %eax; mov $5, %ebx; int $0x80");
}
