/* For the end of each assembly file: the linker keeps only the marks that all objects have. */
#define NT_GNU_PROPERTY_TYPE_0 5
#define GNU_PROPERTY_AARCH64_FEATURE_1_AND 0xc0000000
#define GNU_PROPERTY_AARCH64_FEATURE_1_BTI 1

    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, NT_GNU_PROPERTY_TYPE_0 /* the sizes of the name and of the property */
    .asciz "GNU"
    .long GNU_PROPERTY_AARCH64_FEATURE_1_AND, 4, GNU_PROPERTY_AARCH64_FEATURE_1_BTI, 0

    .section .note.GNU-stack, "", %progbits
