/* The variable `looped`, whose DWARF says `struct loop { struct loop again; }`. */
    .data
    .globl looped
    .type looped, %object
    .size looped, 8
looped:
    .quad 0

    .section .debug_abbrev, "", %progbits
    .byte 1, 0x11, 1, 0, 0                          /* unit */
    .byte 2, 0x13, 1, 3, 8, 0x0b, 0x0b, 0, 0        /* structure: name, size */
    .byte 3, 0x0d, 0, 3, 8, 0x49, 0x13, 0, 0        /* member: name, type */
    .byte 4, 0x34, 0, 0x49, 0x13, 2, 0x18, 0, 0, 0  /* variable: type, location */

    .section .debug_info, "", %progbits
0:  .long 2f - 0b - 4
    .short 4
    .long 0
    .byte 8, 1
1:  .byte 2
    .asciz "loop"
    .byte 8, 3
    .asciz "again"
    .long 1b - 0b
    .byte 0, 4
    .long 1b - 0b
    .byte 9, 3
    .quad looped
    .byte 0
2:
    .section .note.GNU-stack, "", %progbits
