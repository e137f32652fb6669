/* An executable or shared library on disk: its functions, its bytes and its stack frames. */
#pragma once

#include "elf/instructions.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Addresses are as linked. */
struct mp_elf_symbol {
    char *name;       /* without @VERSION */
    const char *file; /* the source of a local one, if the linker has kept that; or NULL */
    uint64_t address, size;
    uint32_t dynamic_index; /* in .dynsym; 0 if not exported */
    bool indirect;          /* an IFUNC: the address is that of its resolver */
    bool size_is_guessed;   /* it runs up to the next symbol */
};

/* A word that the loader fills with a function's address. */
struct mp_elf_slot {
    uint64_t address;
    const char *name;  /* NULL for an IFUNC that the object keeps to itself */
    uint64_t function; /* the object's own definition, or 0 */
};

struct mp_elf_extent {
    uint64_t start, end;
};

struct mp_elf_object {
    char *path;
    uint64_t device, inode;
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    Dwarf_CFI *frames;
    uint64_t frame_index; /* the address of .eh_frame_hdr, or 0 */
    const uint8_t *image;
    const Elf64_Phdr *segments;
    size_t segment_count;
    /* Sorted by address, so that aliases stand together. */
    struct mp_elf_symbol *symbols;
    size_t symbol_count;
    struct mp_elf_slot *slots; /* by address */
    size_t slot_count;
    const Elf64_Rela *relative; /* the relocations that only add the bias, by address */
    size_t relative_count;
    struct mp_elf_extent plt; /* all of its sections */
    const char *interpreter;  /* NULL unless it is a dynamically linked program */
    bool is_program, is_stripped, is_go, is_loader;
    bool is_fixed; /* it is not position-independent */
};

/* Reads .dynsym, and .symtab here or in a debug file. Returns NULL, or why it cannot. */
const char *mp_elf_open(const char *path, struct mp_elf_object *object);
void mp_elf_close(struct mp_elf_object *object);

/* What the file holds at an address and how much follows; NULL outside segments with `flags`. */
const uint8_t *mp_elf_bytes(const struct mp_elf_object *object, uint64_t address, unsigned flags,
                            size_t *available);

/* The address, as linked, that the word at `address` will hold; 0 if that is not known. */
uint64_t mp_elf_pointer_at(const struct mp_elf_object *object, uint64_t address);

/* The first of the symbols that start nearest to `address` and not after it, or NULL. */
const struct mp_elf_symbol *mp_elf_symbol_before(const struct mp_elf_object *object,
                                                 uint64_t address);

bool mp_elf_decode(const struct mp_elf_object *object, uint64_t address,
                   struct mp_instruction *instruction);

/* The slot through which a call or jump goes, by itself or by way of the PLT; or NULL. */
const struct mp_elf_slot *mp_elf_slot_behind(const struct mp_elf_object *object,
                                             const struct mp_instruction *branch);

/* Whether a library function's result depends on its return address, as dlopen's does. */
bool mp_elf_is_curious(const char *name);
