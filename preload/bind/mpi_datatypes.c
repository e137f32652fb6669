#include "bind/mpi_datatypes.h"

#include "base/hash.h"
#include "bind/loaded.h"
#include "loader/dynamic.h"
#include "profile/unknown_size.h"
#include "unwind/memory.h"

enum library { UNKNOWN, OPEN_MPI, MPICH };

static uint8_t library;

/* How opal_datatype_t starts. A class starts with a pointer to its name. */
struct open_mpi_datatype {
    uintptr_t class;
    uint32_t references, padding;
    uint64_t flags, size;
};

/* An MPICH handle is an int. That of a basic type has the size in its second byte. */
enum { MPICH_KIND_SHIFT = 26, MPICH_BASIC_DATATYPE = 0x13, MPICH_SIZE_SHIFT = 8 };

enum { KNOWN_PAGE_BITS = 8 };

/* Pages that have held a datatype, and the classes of predefined and of derived ones. */
static uintptr_t known_pages[1 << KNOWN_PAGE_BITS], known_classes[2];

static bool predefines(const struct link_map *object, const char *name, uint64_t size)
{
    const ElfW(Sym) *symbol = mp_dynamic_symbol(object, name);
    return symbol && symbol->st_size >= sizeof(struct open_mpi_datatype) &&
           ((const struct open_mpi_datatype *)(object->l_addr + symbol->st_value))->size == size;
}

void mp_mpi_find_library(void)
{
    bool has_open_mpi = false, has_known_layout = false, has_mpich = false;
    MP_EACH_LOADED (object) {
        struct link_map map = mp_loaded_map(object);
        has_open_mpi |= mp_dynamic_symbol(&map, "ompi_mpi_datatype_null") != NULL;
        has_known_layout |= predefines(&map, "ompi_mpi_short", 2) &&
                            predefines(&map, "ompi_mpi_float", 4) &&
                            predefines(&map, "ompi_mpi_double", 8);
        /* MPI_DUP_FN, in the ABI that MPICH shares with Intel's, Cray's and MVAPICH. */
        has_mpich |= mp_dynamic_symbol(&map, "MPIR_Dup_fn") != NULL;
    }
    /* With both, one translates for the other, and a handle could be of either. */
    mp_store(&library, has_known_layout && !has_mpich ? OPEN_MPI
                       : has_mpich && !has_open_mpi   ? MPICH
                                                      : UNKNOWN);
}

bool mp_mpi_is_in_place(uint64_t buffer)
{
    return buffer == (mp_load(&library) == OPEN_MPI ? 1 : UINT64_MAX);
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)MP_PAGE;
}

static bool is_readable_word(uintptr_t address)
{
    return address % sizeof address == 0 && mp_page_is_readable(page_of(address));
}

static bool is_text_at(uintptr_t address, const char *text)
{
    for (size_t i = 0;; i++) {
        if ((!i || page_of(address + i) == address + i) &&
            !mp_page_is_readable(page_of(address + i)))
            return false;
        if (((const char *)address)[i] != text[i])
            return false;
        if (!text[i])
            return true;
    }
}

static bool is_datatype_class(uintptr_t class)
{
    static const char *const names[MP_COUNT(known_classes)] = {"opal_datatype_t",
                                                               "ompi_datatype_t"};
    if (!class)
        return false;
    if (class == mp_load(&known_classes[0]) || class == mp_load(&known_classes[1]))
        return true;
    for (size_t i = 0; i < MP_COUNT(names); i++) {
        if (is_readable_word(class) && is_text_at(*(const uintptr_t *)class, names[i])) {
            mp_store(&known_classes[i], class);
            return true;
        }
    }
    return false;
}

static uintptr_t *place_of_page(uintptr_t address)
{
    return &known_pages[mp_hash_word(page_of(address), KNOWN_PAGE_BITS)];
}

/* The kernel is asked only until a datatype has been found there. */
static bool may_read(uintptr_t address)
{
    return page_of(address) &&
           (mp_load(place_of_page(address)) == page_of(address) || is_readable_word(address));
}

static void remember_page(uintptr_t address)
{
    if (mp_load(place_of_page(address)) != page_of(address))
        mp_store(place_of_page(address), page_of(address));
}

static uint64_t open_mpi_size(uintptr_t handle)
{
    const struct open_mpi_datatype *datatype = (const struct open_mpi_datatype *)handle;
    uintptr_t last = handle + offsetof(struct open_mpi_datatype, size);
    if (handle % sizeof handle || !may_read(handle) || !may_read(last) ||
        !is_datatype_class(datatype->class))
        return MP_UNKNOWN_SIZE;
    remember_page(handle);
    remember_page(last);
    /* MPI_DATATYPE_NULL has a size of 0. */
    return datatype->size ? datatype->size : MP_UNKNOWN_SIZE;
}

static uint64_t mpich_size(uint32_t handle)
{
    uint8_t size = handle >> MPICH_SIZE_SHIFT;
    return handle >> MPICH_KIND_SHIFT == MPICH_BASIC_DATATYPE && size ? size : MP_UNKNOWN_SIZE;
}

uint64_t mp_mpi_datatype_size(uint64_t handle)
{
    enum library known = mp_load(&library);
    return known == OPEN_MPI ? open_mpi_size(handle)
           : known == MPICH  ? mpich_size(handle)
                             : MP_UNKNOWN_SIZE;
}

const char *mp_mpi_why_no_size(void)
{
    enum library known = mp_load(&library);
    return known == OPEN_MPI ? "their datatype was null, empty or not valid"
           : known == MPICH  ? "MPICH's handles tell the size of basic datatypes only, not of "
                               "derived ones or pairs"
                             : "the library's handles are not known to be those of Open MPI or "
                               "MPICH";
}
